import type { Batch } from '@millrace/records';
import type { Clock } from '@millrace/service';
import { LogClosedError, messageOf, StorageError } from '../errors.ts';
import type { Journal } from '../journal/journal.ts';
import type { PendingSync } from '../segments/partition-folder.ts';
import { INDEX_ENTRY_BYTES } from '../segments/segment-index.ts';
import type { LogContents } from './log-contents.ts';
import { LogDurability } from './log-durability.ts';
import { folderName, type LogSettings, type PartitionId } from './settings.ts';

/** What a log asks of the directory that holds it. */
export interface LogHost {
  readonly clock: Clock;
  readonly journal: Journal;
  random(): number;
  /** Has the batch added to the log's staged ones, in memory that stays valid, and the log flushed soon. */
  stage(log: PartitionLog, batch: Batch, staged: Batch[]): void;
  /** Runs a write to a segment, unless the disk is known to be full. */
  write(log: PartitionLog, size: number, write: () => void): void;
  sync(log: PartitionLog): Promise<void>;
  /** Resolves when a checkpoint has recorded the log's present state. */
  checkpoint(log: PartitionLog): Promise<void>;
  fail(error: unknown): void;
}

export interface AppendOptions {
  readonly leaderEpoch: number;
  /** Whether the batch must be on disk before it is committed. */
  readonly durable: boolean;
}

/**
 * One partition's log. An append takes its offsets at once, is written with the others of its event-loop turn, and is
 * committed, and so readable, once it is as safe as it asked to be.
 */
export class PartitionLog {
  readonly id: PartitionId;
  readonly contents: LogContents;
  readonly durability: LogDurability;
  settings: LogSettings;
  readonly #host: LogHost;
  /** Spreads the rolls of partitions that were created together. */
  readonly #jitterShare: number;
  readonly #staged: Batch[] = [];
  #stagedMustBeDurable = false;
  #isClosed = false;

  constructor(id: PartitionId, contents: LogContents, settings: LogSettings, host: LogHost) {
    this.id = id;
    this.contents = contents;
    this.settings = settings;
    this.#host = host;
    this.#jitterShare = host.random();
    const { clock, journal } = host;
    this.durability = new LogDurability(id, contents.nextOffset, {
      clock,
      journal,
      syncFiles: () => void host.sync(this),
    });
  }

  get startOffset(): number {
    return this.contents.startOffset;
  }

  get committedOffset(): number {
    return this.durability.tracker.committedOffset;
  }

  /** The offset that the next append gets. */
  get endOffset(): number {
    return this.#staged.at(-1)?.nextOffset ?? this.contents.nextOffset;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Stamps the batch with its offset, and resolves when it is committed. The caller may reuse its bytes at once. */
  append(batch: Batch, { leaderEpoch, durable }: AppendOptions): Promise<void> {
    if (this.#isClosed) return Promise.reject(this.#closedError());
    batch.stamp(this.endOffset, leaderEpoch);
    this.contents.producers.remember(batch, this.#host.clock.now(), this.contents.nextOffset);
    this.#stagedMustBeDurable ||= durable;
    const committed = this.durability.tracker.whenCommitted(batch.nextOffset);
    this.#host.stage(this, batch, this.#staged);
    return committed;
  }

  /** Waits for an earlier append on behalf of its retry, which may ask for more safety than the original did. */
  async confirm(nextOffset: number, durable: boolean): Promise<void> {
    const { tracker } = this.durability;
    await tracker.whenCommitted(nextOffset);
    if (durable && tracker.durableOffset < nextOffset) await this.#host.sync(this);
  }

  /** Resolves when the new start is durable. */
  deleteBefore(offset: number): Promise<void> {
    if (this.#isClosed) return Promise.reject(this.#closedError());
    this.contents.advanceStart(Math.min(offset, this.committedOffset));
    return this.#host.checkpoint(this);
  }

  /** Writes the staged batches, with one call for each segment that they go to. */
  flush(): void {
    const nowMs = this.#host.clock.now();
    try {
      while (this.#staged.length > 0) this.#write(this.#takeRun(nowMs), nowMs);
    } catch (cause) {
      this.#rollBack(cause);
    }
    this.#stagedMustBeDurable = false;
  }

  pendingSync(): PendingSync {
    const { nextOffset, folder } = this.contents;
    const files = folder.pendingSync();
    const done = (): void => {
      files.done();
      this.durability.tracker.synced(nextOffset);
    };
    return { paths: files.paths, done };
  }

  /** Refuses further appends, and fails those that are not committed. */
  close(): void {
    this.#isClosed = true;
    this.#staged.length = 0;
    this.durability.close(this.#closedError());
    for (const segment of this.contents.segments) segment.close();
  }

  /** Rolls if need be, and takes as many staged batches as the active segment has room for. */
  #takeRun(nowMs: number): Batch[] {
    const { segmentBytes, segmentMs, segmentJitterMs, segmentIndexBytes } = this.settings;
    const staged = this.#staged;
    const { size, firstAppendMs, index } = this.contents.active;
    const isFull = size + staged[0]!.size > segmentBytes || index.count * INDEX_ENTRY_BYTES >= segmentIndexBytes;
    const isOld = nowMs - firstAppendMs > segmentMs - this.#jitterShare * Math.min(segmentJitterMs, segmentMs);
    if (isFull || isOld) this.contents.roll();

    let room = segmentBytes - this.contents.active.size - staged[0]!.size;
    let count = 1;
    while (count < staged.length && (room -= staged[count]!.size) >= 0) count++;
    return staged.splice(0, count);
  }

  #write(batches: readonly Batch[], nowMs: number): void {
    const { contents, settings } = this;
    const { file, size: position, baseOffset: segmentOffset, nextOffset: baseOffset } = contents.active;
    const chunks = batches.map((batch) => batch.bytes);
    const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    this.#host.write(this, size, () => file.write(chunks, position));
    for (const batch of batches) contents.extend(batch, nowMs, settings.indexIntervalBytes);
    const write = { segmentOffset, position, baseOffset, nextOffset: contents.nextOffset, chunks };
    this.durability.secure(write, this.#stagedMustBeDurable, settings);
  }

  #rollBack(cause: unknown): void {
    const { active, producers, nextOffset } = this.contents;
    this.#staged.length = 0;
    producers.rollBackTo(nextOffset);
    this.durability.tracker.rejectUnwritten(
      new StorageError(`Could not write to ${folderName(this.id)}: ${messageOf(cause)}`, { cause }),
    );
    try {
      if (active.file.cutFailedWrite(active.size)) void this.#host.sync(this);
    } catch (error) {
      this.#host.fail(error);
    }
  }

  #closedError(): LogClosedError {
    return new LogClosedError(`The log of ${folderName(this.id)} is closed.`);
  }
}
