import type { Clock } from '@millrace/service';
import { replaceFile, type Disk } from '../disk/disk.ts';
import { messageOf, StorageError, SyncError } from '../errors.ts';
import type { Journal } from '../journal/journal.ts';
import type { PartitionLog } from '../partition/partition-log.ts';
import { segmentFileName } from '../segments/file-names.ts';
import type { PendingSync } from '../segments/partition-folder.ts';
import type { Segment } from '../segments/segment.ts';
import { SharedTask } from '../shared-task.ts';
import { CHECKPOINT_FILE, encodeCheckpoint, encodeLogSummary } from './checkpoint-file.ts';
import type { DiskSpace } from './disk-space.ts';
import type { FailStop } from './fail-stop.ts';
import type { Trash } from './trash.ts';

export interface CheckpointerOptions {
  readonly path: string;
  readonly disk: Disk;
  readonly clock: Clock;
  readonly journal: Journal;
  readonly space: DiskSpace;
  readonly trash: Trash;
  readonly failStop: FailStop;
}

/** One log as a checkpoint saw it. */
interface Capture {
  readonly log: PartitionLog;
  readonly sync: PendingSync;
  readonly obsoleteCount: number;
  readonly truncationCount: number;
  readonly segments: readonly Segment[];
}

/** Other work gets a turn after this many. */
const LOGS_PER_TURN = 100;
/** Enough for the consumers that follow the end of a log. */
const INDEX_ENTRIES_KEPT_IN_MEMORY = 16;

/**
 * Syncs the logs that have changed and records their state. That frees the journal, and is the moment at which
 * retention and compaction take effect on disk.
 */
export class Checkpointer {
  readonly #options: CheckpointerOptions;
  readonly #task = new SharedTask(() => this.#run());
  /** With the bytes appended to each since it was last captured. */
  readonly #changed = new Map<PartitionLog, number>();
  #newBytes = 0;
  /** Each log's line in the file. A log that was never written to has none. */
  readonly #lines = new Map<PartitionLog, Buffer>();
  readonly #deleted = new WeakSet<PartitionLog>();
  #isFinal = false;
  count = 0;

  constructor(options: CheckpointerOptions) {
    this.#options = options;
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  get newBytes(): number {
    return this.#newBytes;
  }

  markChanged(log: PartitionLog, newBytes = 0): void {
    this.#changed.set(log, (this.#changed.get(log) ?? 0) + newBytes);
    this.#newBytes += newBytes;
  }

  forget(log: PartitionLog): void {
    this.#deleted.add(log);
    this.#markUnchanged(log);
    this.#lines.delete(log);
  }

  /** Rejects with a StorageError when the file cannot be written. The last checkpoint then still holds. */
  request(): Promise<void> {
    return this.#task.request();
  }

  /** No log may be written to any more. */
  async finish(): Promise<void> {
    await this.#task.idle;
    this.#isFinal = true;
    await this.request();
  }

  async #run(): Promise<void> {
    const { disk, clock, journal, failStop } = this.#options;
    const isFinal = this.#isFinal;
    // Entries before the cut are all for logs that are marked as changed by now.
    const position = journal.cut();
    const captures: Capture[] = [];
    // A captured log no longer counts as changed, so from here on a failure must not let a later checkpoint succeed.
    await failStop.guard(async () => {
      for (const log of Array.from(this.#changed.keys())) {
        if (this.#deleted.has(log)) continue;
        const count = captures.push(this.#capture(log, isFinal));
        if (count % LOGS_PER_TURN === 0) await new Promise<void>((resume) => clock.soon(resume));
      }
      await disk.sync([...new Set(captures.flatMap(({ sync }) => sync.paths))], this.#options.path);
    });
    for (const { sync } of captures) sync.done();

    const bytes = encodeCheckpoint(
      { bootId: disk.bootId, journal: isFinal ? undefined : position },
      this.#lines.values(),
    );
    try {
      await this.#writeFile(bytes);
      journal.releaseBefore(position);
      for (const capture of captures) this.#finishSwaps(capture);
    } catch (cause) {
      if (cause instanceof SyncError) return failStop.fail(cause);
      for (const { log } of captures) if (!this.#deleted.has(log)) this.markChanged(log);
      throw new StorageError(`Could not write a checkpoint: ${messageOf(cause)}`, { cause });
    }
    // New segments may take the names that were just freed, so the old files must not come back under them.
    const renamedIn = captures.flatMap(({ log, obsoleteCount }) => (obsoleteCount > 0 ? log.contents.folder.path : []));
    if (renamedIn.length > 0) await failStop.guard(() => disk.sync(renamedIn, this.#options.path));
    this.#options.space.reserve(2 * bytes.length);
    this.count++;
  }

  #capture(log: PartitionLog, isFinal: boolean): Capture {
    const { contents } = log;
    log.flush();
    this.#saveIndexes(log);
    const reservedOffset = log.durability.startCheckpoint(isFinal);
    this.#markUnchanged(log);
    // A log that holds a reservation is looked at again, so that it gives it up once it is idle.
    if (reservedOffset > 0) this.markChanged(log);
    if (contents.folder.exists || contents.startOffset > 0 || contents.lostUpTo > 0 || this.#lines.has(log))
      this.#lines.set(log, encodeLogSummary({ ...log.id, reservedOffset, ...contents.summary }));
    return {
      log,
      sync: log.pendingSync(),
      obsoleteCount: contents.obsolete.length,
      segments: [...contents.segments],
      truncationCount: contents.truncationCount,
    };
  }

  #markUnchanged(log: PartitionLog): void {
    this.#newBytes -= this.#changed.get(log) ?? 0;
    this.#changed.delete(log);
  }

  #saveIndexes({ contents: { segments, active } }: PartitionLog): void {
    const { space } = this.#options;
    if (space.isFull) return;
    try {
      for (const segment of segments) segment.saveIndex(segment === active ? INDEX_ENTRIES_KEPT_IN_MEMORY : 0);
    } catch (error) {
      // An index with fewer entries is slower but right, and the entries stay in memory for the next try.
      space.noteFailure(error);
    }
  }

  async #writeFile(bytes: Buffer): Promise<void> {
    const { disk, path, space } = this.#options;
    try {
      await replaceFile(disk, `${path}/${CHECKPOINT_FILE}`, bytes);
    } catch (error) {
      if (!space.noteFailure(error)) throw error;
      await replaceFile(disk, `${path}/${CHECKPOINT_FILE}`, bytes);
    }
  }

  #finishSwaps({ log, obsoleteCount, segments, truncationCount }: Capture): void {
    if (this.#deleted.has(log)) return;
    for (const segment of log.contents.obsolete.splice(0, obsoleteCount))
      this.#options.trash.discardSegment(log, segment);
    for (const segment of segments) {
      const { file, baseOffset, hasExcess } = segment;
      if (file.name !== segmentFileName(baseOffset)) file.rename(segmentFileName(baseOffset));
      if (hasExcess && truncationCount === log.contents.truncationCount) this.#options.trash.trimSegment(log, segment);
    }
  }
}
