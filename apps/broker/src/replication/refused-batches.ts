import type { PartitionLog } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { Batch, BATCH_HEADER_BYTES, NO_PRODUCER_ID } from '@millrace/records';
import type { Clock } from '@millrace/service';

/** A batch's place in the sequence of an idempotent producer. */
export interface Sequenced {
  readonly topic: string;
  readonly index: number;
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly sequence: number;
}

interface Expected {
  readonly sequence: number;
  /** False while it is only unanswered. */
  readonly isRefused: boolean;
  readonly expiryMs: number;
}

const MAX_REMEMBERED = 10_000;
/** By then the producer has sent the batch again, here or elsewhere, or has given it up. */
const REMEMBERED_MS = 30_000;

const SENT_AGAIN = new Set<ErrorCode>([
  ErrorCode.UnknownTopicOrPartition,
  ErrorCode.NotLeaderOrFollower,
  ErrorCode.NotEnoughReplicas,
  ErrorCode.KafkaStorageError,
]);

/**
 * The batches that one connection has been told to send again. Those behind one in the pipeline must be told the same,
 * even if the cause has passed meanwhile, as it does when this broker becomes the leader between two requests:
 * - taken from a producer that the partition does not know yet, they would overtake it;
 * - called out of order, they make librdkafka start a new epoch, in which it repeats unanswered batches everywhere.
 */
export class RefusedBatches {
  static readonly #byConnection = new WeakMap<object, RefusedBatches>();
  readonly #earliest = new Map<string, Expected>();
  readonly #clock: Clock;

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  static of(connection: object, clock: Clock): RefusedBatches {
    let batches = this.#byConnection.get(connection);
    if (!batches) this.#byConnection.set(connection, (batches = new RefusedBatches(clock)));
    return batches;
  }

  /** Whether the batch must be sent again, after an earlier one. */
  holdsBack(batch: Sequenced, { contents: { producers } }: PartitionLog): boolean {
    const earliest = this.#earliestOf(batch);
    const isBehind = earliest !== undefined && earliest.sequence < batch.sequence;
    if (producers.knows(batch.producerId)) return isBehind && earliest.isRefused && producers.wouldLeaveGap(batch);
    // If its write fails, the log forgets the producer again before the answer says so.
    if (!isBehind) this.#expect(batch, false);
    return isBehind;
  }

  noteAnswer(batch: Sequenced, errorCode: ErrorCode): void {
    const earliestSequence = this.#earliestOf(batch)?.sequence ?? Infinity;
    if (SENT_AGAIN.has(errorCode)) {
      if (batch.sequence <= earliestSequence) this.#expect(batch, true);
    } else if (batch.sequence >= earliestSequence) {
      this.#earliest.delete(keyOf(batch));
    }
  }

  #expect(batch: Sequenced, isRefused: boolean): void {
    const earliest = this.#earliest;
    const expiryMs = this.#clock.monotonicMs() + REMEMBERED_MS;
    earliest.delete(keyOf(batch));
    earliest.set(keyOf(batch), { sequence: batch.sequence, isRefused, expiryMs });
    if (earliest.size > MAX_REMEMBERED) earliest.delete(earliest.keys().next().value!);
  }

  #earliestOf(batch: Sequenced): Expected | undefined {
    // The oldest come first. Dropping them gets a healthy connection back to where no key is made.
    for (const [key, { expiryMs }] of this.#earliest) {
      if (expiryMs > this.#clock.monotonicMs()) return this.#earliest.get(keyOf(batch));
      this.#earliest.delete(key);
    }
    return undefined;
  }
}

/** Undefined unless the bytes claim to be from an idempotent producer. */
export function sequenceOf(topic: string, index: number, records: Buffer | null): Sequenced | undefined {
  if (!records || records.length < BATCH_HEADER_BYTES) return undefined;
  const batch = new Batch(records);
  const { producerId } = batch;
  if (producerId === NO_PRODUCER_ID) return undefined;
  return { topic, index, producerId, producerEpoch: batch.producerEpoch, sequence: batch.baseSequence };
}

function keyOf({ topic, index, producerId, producerEpoch }: Sequenced): string {
  return `${topic}:${index}:${producerId}:${producerEpoch}`;
}
