import { LogClosedError, replayLog, StorageError, type EpochEnd } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import type { Batch } from '@millrace/records';
import type { TopicConfig } from '../config/index.ts';
import { refusal, type Refusal } from '../refusal.ts';
import { InSyncReplicas, type FollowerPosition, type LeaderContext } from './in-sync-replicas.ts';
import type { Partition } from './partition.ts';

export type Acks = 'none' | 'leader' | 'all';

export interface Appended {
  readonly baseOffset: number;
  readonly maxTimestamp: number;
}

interface Waiter {
  readonly isDone: () => boolean;
  /** Infinity waits for as long as the leadership lasts, even with too few replicas in sync. */
  readonly deadlineMs: number;
  readonly resolve: (failure: Refusal | undefined) => void;
}

export const NOT_LEADER = refusal(ErrorCode.NotLeaderOrFollower, 'This broker does not lead the partition.');
const TIMED_OUT = refusal(ErrorCode.RequestTimedOut, 'The in-sync replicas did not follow in time.');
const TOO_FEW_NOW = refusal(ErrorCode.NotEnoughReplicasAfterAppend, 'Fewer than min.insync.replicas are in sync now.');

/** One leader epoch of a partition on this broker: it takes the writes, and moves the high watermark. */
export class Leadership {
  readonly partition: Partition;
  readonly replicas: InSyncReplicas;
  readonly epoch: number;
  /** Where this epoch's records begin. All that any earlier leader showed to consumers lies below. */
  readonly #startOffset: number;
  readonly #context: LeaderContext;
  #waiters: Waiter[] = [];
  #isOver = false;

  constructor(partition: Partition, context: LeaderContext) {
    this.partition = partition;
    this.epoch = partition.leaderEpoch;
    this.#context = context;
    partition.log.flush();
    this.#startOffset = partition.log.seenEndOffset;
    this.replicas = new InSyncReplicas(partition, this.#startOffset, context);
  }

  get config(): TopicConfig {
    return this.partition.config;
  }

  /** Until it is, the high watermark may be lower than one that clients have already been told. */
  get isHighWatermarkCurrent(): boolean {
    return this.partition.highWatermark >= this.#startOffset;
  }

  /** A lone replica that has skipped any lost offsets has nothing to wait for. */
  get needsReviews(): boolean {
    return this.partition.metadata.replicas.length > 1 || !this.isHighWatermarkCurrent;
  }

  endOfEpoch(epoch: number): EpochEnd {
    const { log } = this.partition;
    // The log notes this epoch only when it writes its first batch, and its end counts those that are still staged.
    const endOffset = epoch < this.epoch ? log.contents.nextOffset : log.endOffset;
    return log.contents.epochs.endOf(epoch, { epoch: this.epoch, endOffset });
  }

  /**
   * Appends a batch that is known to be valid, and resolves when it may be acknowledged. The batch takes its place
   * in the log before this returns, so calls keep their order. A refusal that is returned at once wrote nothing.
   */
  append(batch: Batch, acks: Acks, timeoutMs = Infinity): Promise<Appended | Refusal> | Refusal {
    const { log, metadata } = this.partition;
    if (this.#isOver || log.isTruncating) return NOT_LEADER;
    if (acks === 'all' && !this.replicas.areEnough) {
      const message = `min.insync.replicas is ${this.replicas.minimum}, but only ${metadata.isr.length} are in sync.`;
      return refusal(ErrorCode.NotEnoughReplicas, message);
    }

    const durable = acks === 'all' && !this.config['write.caching'];
    const verdict = log.contents.producers.check(batch);
    switch (verdict.kind) {
      case 'next': {
        log.skipLostOffsets(this.epoch);
        const safe = log.append(batch, { leaderEpoch: this.epoch, durable });
        const { baseOffset, nextOffset, maxTimestamp } = batch;
        return this.#acknowledge(safe, { baseOffset, nextOffset, maxTimestamp }, acks, timeoutMs);
      }
      case 'duplicate':
        return this.#acknowledge(log.confirm(verdict.original.nextOffset, durable), verdict.original, acks, timeoutMs);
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

  /** Every batch of the earlier epochs, once all are committed. The first may start before the log does. */
  async *replay(): AsyncGenerator<Batch> {
    const { log } = this.partition;
    const failure = await this.#until(() => log.highWatermark >= this.#startOffset, Infinity);
    if (failure) throw new LogClosedError(failure.errorMessage);
    yield* replayLog(log.contents, log.startOffset, log.highWatermark);
  }

  /** Resolves to the new start of the log, once that is durable on every live replica. */
  async deleteRecordsBefore(offset: number, timeoutMs: number): Promise<number | Refusal> {
    const { log } = this.partition;
    const stored = log.deleteBefore(offset).then(() => undefined, storageRefusal);
    this.partition.notify(true);
    return (await stored) ?? (await this.#until(() => this.replicas.allStartAt(offset), timeoutMs)) ?? log.startOffset;
  }

  followerFetched(position: FollowerPosition): void {
    this.replicas.update(position);
    if (!this.advance()) this.#settleWaiters();
  }

  /** Returns whether the high watermark rose. */
  advance(): boolean {
    const hasRisen = this.partition.advanceHighWatermark(this.replicas.replicatedOffset);
    if (hasRisen) this.#settleWaiters();
    return hasRisen;
  }

  /** Acts on new metadata, and on the passing of time. */
  review(): void {
    const nowMs = this.#context.clock.monotonicMs();
    const { log } = this.partition;
    if (!log.isTruncating) log.skipLostOffsets(this.epoch);
    this.replicas.review(nowMs);
    this.advance();
    this.#settleWaiters(({ deadlineMs }) => {
      if (deadlineMs === Infinity) return undefined;
      if (!this.replicas.areEnough) return TOO_FEW_NOW;
      return deadlineMs <= nowMs ? TIMED_OUT : undefined;
    });
  }

  end(): void {
    this.#settleWaiters(() => NOT_LEADER);
    this.#isOver = true;
  }

  #acknowledge(
    safe: Promise<void>,
    appended: Appended & { nextOffset: number },
    acks: Acks,
    timeoutMs: number,
  ): Promise<Appended | Refusal> {
    const { log } = this.partition;
    return safe.then(() => {
      // Under another leader, the high watermark says nothing about this batch.
      if (this.#isOver) return NOT_LEADER;
      if (acks !== 'all' || log.highWatermark >= appended.nextOffset) return appended;
      return this.#until(() => log.highWatermark >= appended.nextOffset, timeoutMs).then(
        (failure) => failure ?? appended,
      );
    }, storageRefusal);
  }

  #until(isDone: () => boolean, timeoutMs: number): Promise<Refusal | undefined> {
    if (this.#isOver) return Promise.resolve(NOT_LEADER);
    if (isDone()) return Promise.resolve(undefined);
    const deadlineMs = this.#context.clock.monotonicMs() + timeoutMs;
    return new Promise((resolve) => this.#waiters.push({ isDone, deadlineMs, resolve }));
  }

  #settleWaiters(failureOf?: (waiter: Waiter) => Refusal | undefined): void {
    if (this.#waiters.length === 0) return;
    this.#waiters = this.#waiters.filter((waiter) => {
      const isDone = waiter.isDone();
      const failure = isDone ? undefined : failureOf?.(waiter);
      if (isDone || failure) waiter.resolve(failure);
      return !isDone && !failure;
    });
  }
}

function storageRefusal(error: unknown): Refusal {
  if (error instanceof StorageError) return refusal(ErrorCode.KafkaStorageError, error.message);
  if (error instanceof LogClosedError) return NOT_LEADER;
  throw error;
}
