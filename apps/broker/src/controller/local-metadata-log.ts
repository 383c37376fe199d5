import { KEEP_EVERYTHING, replayLog, type LogDirectory, type PartitionLog } from '@millrace/log';
import { buildBatch, readRecords } from '@millrace/records';
import type { Clock } from '@millrace/service';
import { MAX_ENTRY_BYTES, type MetadataLog } from './metadata-log.ts';

/** Kafka's name and fixed id for it. */
export const METADATA_TOPIC = { topic: '__cluster_metadata', topicId: 'AAAAAAAAAAAAAAAAAAAAAQ' };

const SEGMENT_BYTES = 4 << 20;

/** The metadata log of a quorum of one, where an entry is committed once it is on this node's disk. */
export class LocalMetadataLog implements MetadataLog {
  readonly #log: PartitionLog;
  readonly #clock: Clock;

  constructor(directory: LogDirectory, clock: Clock) {
    const settings = { ...KEEP_EVERYTHING, segmentBytes: SEGMENT_BYTES, mayUseReserve: true };
    this.#log = directory.logOf({ ...METADATA_TOPIC, partition: 0 }, settings);
    this.#clock = clock;
  }

  async *replay(): AsyncGenerator<Buffer> {
    const { contents, startOffset, committedOffset } = this.#log;
    for await (const batch of replayLog(contents, startOffset, committedOffset)) {
      for (const { value } of readRecords(batch, MAX_ENTRY_BYTES)) yield value!;
    }
  }

  async append(entries: readonly Buffer[]): Promise<void> {
    for (const value of entries) {
      await this.#log.append(buildBatch([{ value, timestamp: this.#clock.now() }]), { leaderEpoch: 0, durable: true });
    }
  }

  /** The snapshot goes in the log itself. Until the start has moved, it only repeats what the entries before it say. */
  async compact(chunks: readonly Buffer[]): Promise<void> {
    const snapshotOffset = this.#log.endOffset;
    await this.append(chunks);
    await this.#log.deleteBefore(snapshotOffset);
  }
}
