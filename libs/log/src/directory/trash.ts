import type { Clock, Logger } from '@millrace/service';
import type { Disk } from '../disk/disk.ts';
import type { PartitionLog } from '../partition/partition-log.ts';
import { DISCARDED_SUFFIX } from '../segments/file-names.ts';
import type { Segment } from '../segments/segment.ts';
import type { DiskSpace } from './disk-space.ts';

const POLL_MS = 1000;
/** Time for sockets to send the pages that they were given. */
const TRIM_DELAY_MS = 10_000;

/**
 * Renames files out of the way at once, and removes them when their delay is over and nothing is being sent from them.
 * A full disk ends the delay.
 */
export class Trash {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #space: DiskSpace;
  readonly #timers = new Set<() => void>();
  readonly #removals = new Set<Promise<void>>();
  #discardCount = 0;

  constructor({ disk, clock, logger }: { disk: Disk; clock: Clock; logger: Logger }, space: DiskSpace) {
    this.#space = space;
    this.#disk = disk;
    this.#clock = clock;
    this.#logger = logger;
  }

  discardSegment(log: PartitionLog, segment: Segment): void {
    const { discarded } = log.contents;
    const files = [segment.file, segment.index.file].filter((file) => file.exists);
    for (const file of files) file.rename(`${file.name}.${++this.#discardCount}${DISCARDED_SUFFIX}`);
    discarded.add(segment);
    this.#whenUnused([segment], log.settings.fileDeleteDelayMs, () => {
      discarded.delete(segment);
      for (const file of files) this.remove(file.path);
    });
  }

  /** Cuts off what a truncation left in a segment's file. A start does the same, if this does not get to it. */
  trimSegment(log: PartitionLog, segment: Segment): void {
    segment.hasExcess = false;
    const { size } = segment;
    this.#whenUnused([segment], TRIM_DELAY_MS, () => {
      try {
        if (!log.isClosed && log.contents.segments.includes(segment)) segment.file.truncate(size);
      } catch (error) {
        this.#logger.warn({ error, path: segment.file.path }, 'Could not trim a truncated segment');
      }
    });
  }

  discardLog({ id, contents, settings }: PartitionLog, directory: string): void {
    const { folder, segments, obsolete, discarded } = contents;
    if (!folder.exists) return;
    folder.moveTo(`${directory}/${id.topicId}.${id.partition}.${++this.#discardCount}${DISCARDED_SUFFIX}`);
    this.#whenUnused([...segments, ...obsolete, ...discarded], settings.fileDeleteDelayMs, () =>
      this.remove(folder.path),
    );
  }

  remove(path: string): void {
    const removal = this.#disk
      .remove(path)
      .catch((error: unknown) => this.#logger.warn({ error, path }, 'Could not remove a discarded file'))
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }

  /** What is left is removed at the next start. */
  async close(): Promise<void> {
    for (const cancel of this.#timers) cancel();
    await Promise.all(this.#removals);
  }

  #whenUnused(segments: readonly Segment[], delayMs: number, remove: () => void): void {
    const cancel = this.#clock.after(Math.min(delayMs, POLL_MS), () => {
      this.#timers.delete(cancel);
      if (delayMs > POLL_MS && !this.#space.isFull) return this.#whenUnused(segments, delayMs - POLL_MS, remove);
      if (segments.some(({ readerCount }) => readerCount > 0)) return this.#whenUnused(segments, POLL_MS, remove);
      for (const segment of segments) segment.close();
      remove();
    });
    this.#timers.add(cancel);
  }
}
