import { every, type Clock, type Logger } from '@millrace/service';
import type { LogDirectory } from '../directory/log-directory.ts';
import type { PartitionLog } from '../partition/partition-log.ts';
import { folderName } from '../partition/settings.ts';
import { compact, segmentsToCompact, type Cleaner } from './compaction.ts';
import { applyRetention } from './retention.ts';

export interface MaintenanceOptions {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly retentionCheckIntervalMs: number;
  readonly producerExpirationMs: number;
  /** Without it, nothing is compacted. */
  readonly compaction?: {
    readonly cleaner: Cleaner;
    readonly backoffMs: number;
    readonly maxMemoryBytes: number;
  };
}

/** Replaced segments take up the disk until a checkpoint, so one is forced after this much. */
const MAX_REPLACED_BYTES = 256 << 20;
/** Keeps a back-off of 0 from spinning on an idle broker. */
const MIN_BACKOFF_MS = 10;

/** Runs retention and compaction on the logs of some directories. */
export class Maintenance {
  readonly #directories: readonly LogDirectory[];
  readonly #options: MaintenanceOptions;
  readonly #stopRetention: () => void;
  #cancelCompaction: (() => void) | undefined;
  #compacting: Promise<void> | undefined;
  #isClosed = false;
  compactionCount = 0;

  constructor(directories: readonly LogDirectory[], options: MaintenanceOptions) {
    this.#directories = directories;
    this.#options = options;
    this.#stopRetention = every(options.clock, options.retentionCheckIntervalMs, () => {
      for (const directory of directories) this.#expire(directory);
    });
    this.#scheduleCompaction();
  }

  /** Resolves when the cleaner's present job has ended. Stopping the cleaner hastens that. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#stopRetention();
    this.#cancelCompaction?.();
    await this.#compacting;
  }

  #expire(directory: LogDirectory): void {
    const nowMs = this.#options.clock.now();
    const changed = [...directory.logs].filter((log) => {
      const lostProducers = log.contents.producers.expireBefore(nowMs - this.#options.producerExpirationMs);
      return applyRetention(log, nowMs) || lostProducers || log.contents.obsolete.length > 0;
    });
    if (changed.length > 0) void this.#checkpoint(directory, changed);
  }

  /** A round that got somewhere may have been cut short by its memory, so the next follows at once. */
  #scheduleCompaction(hasProgressed = false): void {
    const { compaction, clock } = this.#options;
    if (!compaction || this.#isClosed) return;
    this.#cancelCompaction = clock.after(Math.max(hasProgressed ? 0 : compaction.backoffMs, MIN_BACKOFF_MS), () => {
      const count = this.compactionCount;
      this.#compacting = this.#compactAll(compaction).then(() =>
        this.#scheduleCompaction(this.compactionCount > count),
      );
    });
  }

  async #compactAll({ cleaner, maxMemoryBytes }: NonNullable<MaintenanceOptions['compaction']>): Promise<void> {
    const { clock, logger } = this.#options;
    for (const directory of this.#directories) {
      const changed = new Set<PartitionLog>();
      let replacedBytes = 0;
      for (const log of directory.logs) {
        const settings = log.settings.compaction;
        if (!settings || this.#isClosed || directory.isFull) continue;
        const nowMs = clock.now();
        const segments = segmentsToCompact(log, settings, nowMs);
        if (segments.length === 0) continue;

        const onSwap = async (bytes: number): Promise<boolean> => {
          changed.add(log);
          if ((replacedBytes += bytes) >= MAX_REPLACED_BYTES) {
            replacedBytes = 0;
            await directory.checkpoint(changed);
          }
          return !this.#isClosed;
        };
        try {
          await compact(log, settings, segments, { cleaner, maxMemoryBytes, nowMs, onSwap });
          this.compactionCount++;
        } catch (error) {
          if (!this.#isClosed) logger.error({ error, partition: folderName(log.id) }, 'Compaction failed');
        }
        cleaner.rest();
      }
      if (changed.size > 0) await this.#checkpoint(directory, changed);
    }
  }

  async #checkpoint(directory: LogDirectory, changed: Iterable<PartitionLog>): Promise<void> {
    try {
      await directory.checkpoint(changed);
    } catch (error) {
      this.#options.logger.warn({ error, directory: directory.path }, 'Old segments stay until a checkpoint succeeds');
    }
  }
}
