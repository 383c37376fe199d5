import { setImmediate as turn } from 'node:timers/promises';
import {
  KEEP_EVERYTHING,
  LockedDirectory,
  LogDirectory,
  Maintenance,
  readLog,
  SegmentCleaner,
  type LogSettings,
  type PartitionId,
  type PartitionLog,
} from '@millrace/log';
import { batchesIn, buildBatch, readRecords, type Batch, type BuildOptions } from '@millrace/records';
import { silentLogger } from '@millrace/service';
import { ManualClock, Random, SimulatedDisk, type Crash } from '@millrace/testing';

export const DATA_PATH = '/data';

export const partitionId = (topic: string, incarnation = 0): PartitionId => ({
  topic,
  topicId: `${topic}.${incarnation}`.padEnd(22, '_'),
  partition: 0,
});

export function batchOf(
  entries: readonly (readonly [key: string, value: string | null])[],
  timestamp: number,
  options?: BuildOptions,
): Batch {
  const records = entries.map(([key, value]) => ({
    key: Buffer.from(key),
    value: value === null ? null : Buffer.from(value),
    timestamp,
  }));
  return buildBatch(records, options);
}

export interface StoredRecord {
  readonly offset: number;
  readonly key: string;
  readonly value: string | null;
}

/** Reads as a consumer would, from the start of the log. */
export function batchesOf(log: PartitionLog, maxBytes = 1 << 20): Batch[] {
  const batches: Batch[] = [];
  for (let offset = log.startOffset; offset < log.safeOffset; offset = batches.at(-1)!.nextOffset) {
    const read = readLog(log.contents, { offset, endOffset: log.safeOffset, maxBytes, atLeastOneBatch: true });
    if (!read) throw new Error(`A consumer is stuck at ${offset}, below the end at ${log.safeOffset}.`);
    batches.push(...batchesIn(read.region.read()));
  }
  return batches;
}

export function recordsOf(log: PartitionLog, maxBytes?: number): StoredRecord[] {
  return batchesOf(log, maxBytes)
    .flatMap((batch) => readRecords(batch, 1 << 20))
    .filter(({ offset }) => offset >= log.startOffset)
    .map(({ offset, key, value }) => ({ offset, key: String(key), value: value && String(value) }));
}

/** One process with a log directory, on a simulated disk and clock. Nothing happens in it unless it is stepped. */
export class LogProcess {
  readonly random: Random;
  readonly disk: SimulatedDisk;
  readonly clock: ManualClock;
  directory!: LogDirectory;
  maintenance!: Maintenance;
  #locked!: LockedDirectory;

  constructor(random = new Random(1), disk = new SimulatedDisk(random), nowMs?: number) {
    this.random = random;
    this.disk = disk;
    this.clock = new ManualClock(nowMs);
  }

  /** The process that comes after this one, not yet opened. */
  crash(crash: Crash): LogProcess {
    return new LogProcess(this.random, this.disk.afterCrash(crash), this.clock.now() + 1);
  }

  async open(ids: readonly PartitionId[], { journalMaxBytes = 64 << 10, cleanerBytes = 1 << 20 } = {}): Promise<void> {
    const { disk, clock, random } = this;
    const locked = (this.#locked = new LockedDirectory(disk, DATA_PATH, 1));
    if (!locked.identity) await locked.format({ directoryId: 'directory', nodeId: 1 });
    this.directory = await LogDirectory.open(locked, {
      topics: new Map(ids.map(({ topicId, topic }) => [topicId, topic])),
      journalMaxBytes,
      maxOpenFiles: 4,
      checkpointIntervalMs: 1000,
      clock,
      logger: silentLogger,
      random: random.next,
    });
    const cleaner = new SegmentCleaner(disk);
    this.maintenance = new Maintenance([this.directory], {
      clock,
      logger: silentLogger,
      retentionCheckIntervalMs: 400,
      producerExpirationMs: 86_400_000,
      compaction: {
        backoffMs: 300,
        maxMemoryBytes: cleanerBytes,
        cleaner: {
          mapKeys: (job) => disk.later(() => cleaner.mapKeys(job)),
          rewrite: (job) => disk.later(() => cleaner.rewrite(job)),
          rest() {},
        },
      },
    });
  }

  /** Does what the leader of a partition with one replica does. */
  logOf(id: PartitionId, settings: Partial<LogSettings> = {}): PartitionLog {
    const log = this.directory.logOf(id, { ...KEEP_EVERYTHING, ...settings });
    log.onProgress = () => log.advanceHighWatermark(Infinity);
    log.onProgress();
    log.skipLostOffsets(0);
    return log;
  }

  async close(): Promise<void> {
    await this.maintenance.close();
    await this.directory.close();
    this.#locked.unlock();
  }

  /** Runs one task that is due, or ends one disk call. Returns whether there was any. */
  async step(): Promise<boolean> {
    const { clock, disk } = this;
    const hasRun = this.random.chance(0.5)
      ? clock.runNext(clock.now()) || disk.completeOne()
      : disk.completeOne() || clock.runNext(clock.now());
    await turn();
    return hasRun;
  }

  async settle(): Promise<void> {
    await turn();
    while (await this.step());
  }

  /** Lets the work end, with all that it set off. Time stands still meanwhile. */
  async run<Result>(work: Promise<Result>): Promise<Result> {
    let hasEnded = false;
    const end = (): boolean => (hasEnded = true);
    work.then(end, end);
    await this.settle();
    if (!hasEnded) throw new Error('The work is stuck.');
    return work;
  }

  async passMs(durationMs: number): Promise<void> {
    const endMs = this.clock.now() + durationMs;
    while (this.clock.runNext(endMs)) await this.settle();
    this.clock.advanceMs(endMs - this.clock.now());
  }
}
