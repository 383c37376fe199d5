import {
  DamagedLogError,
  isOutOfSpace,
  KEEP_EVERYTHING,
  LogDirectory,
  replayLog,
  StorageError,
  type Disk,
  type LockedDirectory,
  type PartitionLog,
} from '@millrace/log';
import { array, bytes, defineMessage, int32, struct } from '@millrace/protocol';
import type { DurableState, Entry, Snapshot, Write } from '@millrace/raft';
import { buildBatch, readRecords } from '@millrace/records';
import { MAX_ENTRY_BYTES } from '../controller/metadata-log.ts';
import type { Environment } from '../environment.ts';
import { ENTRY, REPLICA_KEY, SNAPSHOT_HEADER, toEntry } from './log-fields.ts';
import { StateFile } from './state-file.ts';

/** Kafka's name and fixed id for it. */
export const METADATA_TOPIC = { topic: '__cluster_metadata', topicId: 'AAAAAAAAAAAAAAAAAAAAAQ' };

const LOG_SETTINGS = { ...KEEP_EVERYTHING, segmentBytes: 4 << 20, mayUseReserve: true };
const MAX_OPEN_FILES = 8;

const versions = { min: 0, max: 0, flexibleSince: 0 };
const HARD_STATE = { epoch: int32(), votedFor: struct(REPLICA_KEY).nullable() };
const SNAPSHOT = { ...SNAPSHOT_HEADER, chunks: array(bytes()) };
const StoredHardState = defineMessage({ name: 'StoredHardState', versions, fields: HARD_STATE });
const StoredSnapshot = defineMessage({ name: 'StoredSnapshot', versions, fields: SNAPSHOT });
const StoredEntry = defineMessage({ name: 'StoredEntry', versions, fields: ENTRY });

type Tools = Pick<Environment, 'clock' | 'logger' | 'random'>;

/**
 * Raft's durable state: a file for the epoch and vote, a file for the snapshot, and a log with a batch for each entry.
 * Each part of a write is durable before the next begins, and the log gives entries up only once a snapshot has them.
 */
export class QuorumStorage {
  readonly #tools: Tools;
  readonly #directory: LogDirectory;
  readonly #log: PartitionLog;
  readonly #hardStateFile: StateFile<typeof HARD_STATE>;
  readonly #snapshotFile: StateFile<typeof SNAPSHOT>;

  private constructor({ disk, path }: LockedDirectory, directory: LogDirectory, tools: Tools) {
    this.#tools = tools;
    this.#directory = directory;
    this.#log = directory.logOf({ ...METADATA_TOPIC, partition: 0 }, LOG_SETTINGS);
    this.#hardStateFile = hardStateFileIn(disk, path);
    this.#snapshotFile = new StateFile(disk, `${path}/snapshot`, StoredSnapshot);
  }

  static async open(locked: LockedDirectory, tools: Tools, checkpointIntervalMs: number): Promise<QuorumStorage> {
    const { clock, logger, random } = tools;
    const topics = new Map([[METADATA_TOPIC.topicId, METADATA_TOPIC.topic]]);
    const options = { topics, journalMaxBytes: 0, maxOpenFiles: MAX_OPEN_FILES, checkpointIntervalMs };
    return new QuorumStorage(locked, await LogDirectory.open(locked, { ...options, clock, logger, random }), tools);
  }

  /** Resolves when a sync of the log has failed. The write under way then never ends. */
  get failed(): Promise<Error> {
    return this.#directory.failed;
  }

  /** Call it once, before any write. */
  async load(): Promise<DurableState> {
    const hardState = this.#hardStateFile.read();
    const snapshot = this.#snapshotFile.read();
    const startOffset = snapshot?.endOffset ?? 0;
    if (this.#log.startOffset > startOffset) {
      throw new DamagedLogError(this.#snapshotFile.path, 'it is missing, or ends before the log starts');
    }
    const entries = await this.#readEntries(startOffset);
    if ((hardState?.epoch ?? 0) < ((entries.at(-1) ?? snapshot)?.epoch ?? 0)) {
      throw new DamagedLogError(this.#hardStateFile.path, 'it is missing, or older than the log');
    }
    return { hardState, snapshot, entries };
  }

  /** One at a time, and none after a failure. */
  async write({ hardState, truncateTo, snapshot, entries }: Write, { isCompaction }: WriteOptions): Promise<void> {
    if (hardState) await this.#withReserve(() => this.#hardStateFile.replace(hardState));
    if (truncateTo !== null && truncateTo < this.#log.endOffset) await this.#log.truncateTo(truncateTo);
    if (snapshot) await (isCompaction ? this.#compact(snapshot) : this.#install(snapshot));
    await this.#append(entries);
  }

  close(): Promise<void> {
    return this.#directory.close();
  }

  async #readEntries(startOffset: number): Promise<Entry[]> {
    const log = this.#log;
    // The last process died between installing a snapshot and moving the log up to it.
    if (log.endOffset < startOffset) await log.restartAt(startOffset);

    const entries: Entry[] = [];
    for await (const batch of replayLog(log.contents, startOffset, log.endOffset)) {
      if (!batch.hasValidCrc || batch.baseOffset !== startOffset + entries.length) break;
      const [record] = readRecords(batch, MAX_ENTRY_BYTES);
      entries.push(toEntry(StoredEntry.decodeVersioned(record!.value!).value));
    }
    const endOffset = startOffset + entries.length;
    if (endOffset < log.endOffset) throw new DamagedLogError(this.#directory.path, `entry ${endOffset} is unreadable`);
    return entries;
  }

  async #install(snapshot: Snapshot): Promise<void> {
    await this.#withReserve(() => this.#snapshotFile.replace(snapshot));
    await this.#dropEntriesBefore(snapshot.endOffset);
  }

  /** The log says all that this snapshot does, so the reserve is kept for changes that free some room. */
  async #compact(snapshot: Snapshot): Promise<void> {
    try {
      await this.#snapshotFile.replace(snapshot);
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
      this.#tools.logger.warn('There is no room for a snapshot of the metadata, so its log is kept');
      return this.#snapshotFile.discardDraft();
    }
    await this.#dropEntriesBefore(snapshot.endOffset);
  }

  async #dropEntriesBefore(offset: number): Promise<void> {
    if (this.#log.endOffset < offset) return this.#log.restartAt(offset);
    this.#log.advanceHighWatermark(offset);
    await this.#log.deleteBefore(offset);
  }

  async #append(entries: readonly Entry[]): Promise<void> {
    const timestamp = this.#tools.clock.now();
    const appends: Promise<void>[] = [];
    for (const entry of entries) {
      // An earlier append may have failed already, and this entry must not take its place.
      if (entry.offset !== this.#log.endOffset) break;
      const batch = buildBatch([{ value: StoredEntry.encodeVersioned(entry), timestamp }]);
      appends.push(this.#log.append(batch, { leaderEpoch: entry.epoch, durable: true }));
    }
    await Promise.all(appends);
    if (appends.length < entries.length) throw new StorageError('the entries do not continue the log');
  }

  async #withReserve(replace: () => Promise<void>): Promise<void> {
    try {
      await replace();
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
      // A checkpoint finds the disk full too, and has the directory give up its reserve.
      await this.#directory.checkpoint();
      await replace();
    }
  }
}

export function hardStateFileIn(disk: Disk, path: string): StateFile<typeof HARD_STATE> {
  return new StateFile(disk, `${path}/quorum-state`, StoredHardState);
}

export interface WriteOptions {
  /** Whether the snapshot, if there is one, was made from this log. */
  readonly isCompaction: boolean;
}
