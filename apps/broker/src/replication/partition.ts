import { LogClosedError, replayLog, StorageError, type EpochEnd, type PartitionLog } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import type { Batch } from '@millrace/records';
import type { TopicConfig } from '../config/index.ts';
import type { PartitionMetadata } from '../controller/metadata-image.ts';
import { refusal, type Refusal } from '../refusal.ts';

export type Acks = 'none' | 'leader' | 'all';

export interface Appended {
  readonly baseOffset: number;
  readonly maxTimestamp: number;
}

/** A partition that this broker leads. */
export class Partition {
  readonly log: PartitionLog;
  metadata: PartitionMetadata;
  config: TopicConfig;

  constructor(log: PartitionLog, metadata: PartitionMetadata, config: TopicConfig) {
    this.log = log;
    this.metadata = metadata;
    this.config = config;
  }

  get leaderEpoch(): number {
    return this.metadata.leaderEpoch;
  }

  /** With one replica, whatever its log has committed. */
  get highWatermark(): number {
    return this.log.committedOffset;
  }

  /** The watcher is called when the high watermark rises, and when the partition goes away. */
  watch(watcher: () => void): void {
    this.log.durability.tracker.watch(watcher);
  }

  unwatch(watcher: () => void): void {
    this.log.durability.tracker.unwatch(watcher);
  }

  /** Checks the leader epoch that a client believes in. -1 skips the check. */
  checkEpoch(clientEpoch: number): ErrorCode {
    if (clientEpoch < 0 || clientEpoch === this.leaderEpoch) return ErrorCode.None;
    return clientEpoch < this.leaderEpoch ? ErrorCode.FencedLeaderEpoch : ErrorCode.UnknownLeaderEpoch;
  }

  endOfEpoch(epoch: number): EpochEnd {
    return this.log.contents.epochs.endOf(epoch, { epoch: this.leaderEpoch, endOffset: this.log.endOffset });
  }

  /**
   * Appends a batch that is known to be valid, and resolves when it may be acknowledged. The batch takes its place
   * in the log before this returns, so calls keep their order.
   */
  append(batch: Batch, acks: Acks): Promise<Appended | Refusal> | Refusal {
    const minInSync = this.config['min.insync.replicas'];
    if (acks === 'all' && this.metadata.isr.length < minInSync) {
      const message = `min.insync.replicas is ${minInSync}, but ${this.metadata.isr.length} replica is in sync.`;
      return refusal(ErrorCode.NotEnoughReplicas, message);
    }

    const durable = acks === 'all' && !this.config['write.caching'];
    const verdict = this.log.contents.producers.check(batch);
    switch (verdict.kind) {
      case 'next': {
        const committed = this.log.append(batch, { leaderEpoch: this.leaderEpoch, durable });
        const appended = { baseOffset: batch.baseOffset, maxTimestamp: batch.maxTimestamp };
        return committed.then(() => appended, storageRefusal);
      }
      case 'duplicate':
        return this.log.confirm(verdict.original.nextOffset, durable).then(() => verdict.original, storageRefusal);
      case 'stale-epoch':
        return refusal(
          ErrorCode.InvalidProducerEpoch,
          `Producer ${batch.producerId} sent epoch ${batch.producerEpoch}, but is at ${verdict.currentEpoch}.`,
        );
      case 'out-of-order':
        return refusal(
          ErrorCode.OutOfOrderSequenceNumber,
          `Producer ${batch.producerId} sent sequence ${batch.baseSequence}, but ${verdict.expectedSequence} is next.`,
        );
    }
  }

  /** Every batch below the high watermark. The first may start before the log does. */
  replay(): AsyncGenerator<Batch> {
    return replayLog(this.log.contents, this.log.startOffset, this.highWatermark);
  }

  /** Resolves to the new start of the log, once that is durable. */
  deleteRecordsBefore(offset: number): Promise<number | Refusal> {
    return this.log.deleteBefore(offset).then(() => this.log.startOffset, storageRefusal);
  }
}

function storageRefusal(error: unknown): Refusal {
  if (error instanceof StorageError) return refusal(ErrorCode.KafkaStorageError, error.message);
  if (error instanceof LogClosedError) return refusal(ErrorCode.NotLeaderOrFollower, error.message);
  throw error;
}
