import { emptyBatch, NO_TIMESTAMP, type Batch } from '@millrace/records';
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
  /** Has the next checkpoint record the log. */
  markChanged(log: PartitionLog): void;
  fail(error: unknown): void;
}

export interface AppendOptions {
  readonly leaderEpoch: number;
  /** Whether the batch must be on disk before it counts as safe. */
  readonly durable: boolean;
}

const CHECKPOINT_RETRY_MS = 500;

/**
 * One partition's log. An append takes its offsets at once, is written with the others of its event-loop turn, and is
 * safe once it is as durable as it asked to be. Whoever replicates the log moves its high watermark.
 */
export class PartitionLog {
  readonly id: PartitionId;
  readonly contents: LogContents;
  durability: LogDurability;
  settings: LogSettings;
  /** Called when more has been written, or has become safe. It must not append. */
  onProgress: (() => void) | undefined;
  readonly #host: LogHost;
  /** Spreads the rolls of partitions that were created together. */
  readonly #jitterShare: number;
  readonly #staged: Batch[] = [];
  #stagedMustBeDurable = false;
  #truncation: Promise<void> | undefined;
  #isClosed = false;

  constructor(id: PartitionId, contents: LogContents, settings: LogSettings, host: LogHost) {
    this.id = id;
    this.contents = contents;
    this.settings = settings;
    this.#host = host;
    this.#jitterShare = host.random();
    this.durability = this.#newDurability();
  }

  get startOffset(): number {
    return this.contents.startOffset;
  }

  get safeOffset(): number {
    return Math.min(this.durability.tracker.safeOffset, this.contents.nextOffset);
  }

  get highWatermark(): number {
    return this.contents.highWatermark;
  }

  /** The offset that the next append gets. */
  get endOffset(): number {
    return this.#staged.at(-1)?.nextOffset ?? this.contents.nextOffset;
  }

  /** No consumer has read past it. It is beyond the end while offsets whose records were lost wait to be skipped. */
  get seenEndOffset(): number {
    return Math.max(this.endOffset, this.contents.lostUpTo);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** While it is, nothing may be appended. */
  get isTruncating(): boolean {
    return this.#truncation !== undefined;
  }

  /** Raises the high watermark, but never past what is safe here. Returns whether it rose. */
  advanceHighWatermark(offset: number): boolean {
    const highWatermark = Math.min(offset, this.safeOffset);
    if (highWatermark <= this.highWatermark || this.#isClosed) return false;
    this.contents.highWatermark = highWatermark;
    this.#host.markChanged(this);
    return true;
  }

  /** Stamps the batch with its offset, and resolves when it is safe. The caller may reuse its bytes at once. */
  append(batch: Batch, { leaderEpoch, durable }: AppendOptions): Promise<void> {
    if (this.#isClosed || this.#truncation) return Promise.reject(this.#closedError());
    batch.stamp(this.endOffset, leaderEpoch);
    this.contents.producers.remember(batch, this.#host.clock.now(), this.contents.nextOffset);
    this.#stagedMustBeDurable ||= durable;
    const safe = this.durability.tracker.whenSafe(batch.nextOffset);
    this.#host.stage(this, batch, this.#staged);
    return safe;
  }

  /** Appends a leader's batches as they are, and resolves when they are on disk. Compaction may have left gaps. */
  appendCopies(batches: readonly Batch[]): Promise<void> {
    if (this.#isClosed || this.#truncation) return Promise.reject(this.#closedError());
    const nowMs = this.#host.clock.now();
    for (const batch of batches) {
      this.contents.producers.remember(batch, nowMs, this.contents.nextOffset);
      this.#staged.push(batch);
    }
    this.#stagedMustBeDurable = true;
    const safe = this.durability.tracker.whenSafe(this.endOffset);
    this.flush();
    return safe;
  }

  /**
   * Consumers may have read, and committed, records that a power loss took. A leader calls this before it appends,
   * so that new records come after those.
   */
  skipLostOffsets(leaderEpoch: number): void {
    const count = this.contents.lostUpTo - this.endOffset;
    // If this write fails, so do the appends behind it, and the next call tries again.
    if (count > 0) this.append(emptyBatch(count, NO_TIMESTAMP), { leaderEpoch, durable: true }).catch(() => {});
  }

  /** Says how far `skipLostOffsets` must skip. */
  setLostOffsets(upTo: number): void {
    if (upTo === this.contents.lostUpTo) return;
    this.contents.lostUpTo = upTo;
    this.#host.markChanged(this);
  }

  /** Undefined when all of the log is on disk already, and it can be appended to. */
  whenDurable(): Promise<void> | undefined {
    if (this.#truncation || this.durability.tracker.durableOffset >= this.endOffset) return this.#truncation;
    this.flush();
    return this.#host.sync(this);
  }

  /** Drops the batches that end after the offset, at once. Resolves when no crash can bring them back. */
  truncateTo(offset: number): Promise<void> {
    if (offset >= this.endOffset) return this.#truncation ?? Promise.resolve();
    return this.#truncate(() => this.contents.truncateTo(offset));
  }

  /** Like `truncateTo`, but drops everything, and goes on at the offset. */
  restartAt(offset: number): Promise<void> {
    return this.#truncate(() => this.contents.restartAt(offset));
  }

  /** Waits for an earlier append on behalf of its retry, which may ask for more safety than the original did. */
  async confirm(nextOffset: number, durable: boolean): Promise<void> {
    const { tracker } = this.durability;
    await tracker.whenSafe(nextOffset);
    if (durable && tracker.durableOffset < nextOffset) await this.#host.sync(this);
  }

  /** Resolves when the new start is durable. */
  deleteBefore(offset: number): Promise<void> {
    if (this.#isClosed) return Promise.reject(this.#closedError());
    this.contents.advanceStart(Math.min(offset, this.highWatermark));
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
    const { tracker } = this.durability;
    const files = folder.pendingSync();
    const done = (): void => {
      files.done();
      tracker.synced(nextOffset);
    };
    return { paths: files.paths, done };
  }

  /** Refuses further appends, and fails those that are not safe yet. */
  close(): void {
    this.#isClosed = true;
    this.#staged.length = 0;
    this.durability.close(this.#closedError());
    for (const segment of this.contents.segments) segment.close();
  }

  #newDurability(): LogDurability {
    const { clock, journal } = this.#host;
    const syncFiles = (): void => void this.#host.sync(this);
    return new LogDurability(this.id, this.contents.nextOffset, {
      clock,
      journal,
      syncFiles,
      onSafe: () => this.onProgress?.(),
    });
  }

  #truncate(change: () => void): Promise<void> {
    if (this.#isClosed) return Promise.reject(this.#closedError());
    this.flush();
    this.durability.close(this.#closedError());
    change();
    const truncation: Promise<void> = this.#recordTruncation().then(() => {
      if (this.#truncation !== truncation) return this.#truncation;
      this.#truncation = undefined;
      this.durability = this.#newDurability();
      return this.onProgress?.();
    });
    return (this.#truncation = truncation);
  }

  /** The checkpoint ends the journal's hold on the dropped batches, and moves their files out of the way of new ones. */
  async #recordTruncation(): Promise<void> {
    while (!this.#isClosed) {
      try {
        return await this.#host.checkpoint(this);
      } catch {
        await new Promise<void>((retry) => this.#host.clock.after(CHECKPOINT_RETRY_MS, retry));
      }
    }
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
    this.onProgress?.();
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
    return new LogClosedError(`The log of ${folderName(this.id)} is closed, or was truncated.`);
  }
}
