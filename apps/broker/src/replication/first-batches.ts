import type { PartitionLog } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { Batch, BATCH_HEADER_BYTES, NO_PRODUCER_ID } from '@millrace/records';
import type { Clock } from '@millrace/service';

interface Attempt {
  readonly key: string;
  readonly sequence: number;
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
 * A partition takes any sequence from a producer that it does not know. So if it refused a producer's first batch, say
 * because it had no leader yet, and then took the second from the same pipeline, the two would change places. This
 * remembers, for one connection, which batch has to come first.
 */
export class FirstBatches {
  static readonly #byConnection = new WeakMap<object, FirstBatches>();
  readonly #attempts = new Map<string, Attempt>();
  readonly #clock: Clock;

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  static of(connection: object, clock: Clock): FirstBatches {
    let batches = this.#byConnection.get(connection);
    if (!batches) this.#byConnection.set(connection, (batches = new FirstBatches(clock)));
    return batches;
  }

  /** Undefined when the log can check the sequence by itself. An attempt must be followed by `end`. */
  begin(
    topic: string,
    index: number,
    records: Buffer | null,
    log: PartitionLog | undefined,
  ): Attempt | 'too-early' | undefined {
    if (!records || records.length < BATCH_HEADER_BYTES) return undefined;
    const { producerId } = new Batch(records);
    if (producerId === NO_PRODUCER_ID || log?.contents.producers.knows(producerId)) return undefined;

    const { producerEpoch, baseSequence: sequence } = new Batch(records);
    const key = `${topic}:${index}:${producerId}:${producerEpoch}`;
    const nowMs = this.#clock.monotonicMs();
    const earlier = this.#attempts.get(key);
    if (earlier && earlier.expiryMs > nowMs && earlier.sequence < sequence) return 'too-early';

    const attempt = { key, sequence, expiryMs: nowMs + REMEMBERED_MS };
    this.#attempts.delete(key);
    this.#attempts.set(key, attempt);
    if (this.#attempts.size > MAX_REMEMBERED) this.#attempts.delete(this.#attempts.keys().next().value!);
    return attempt;
  }

  end(attempt: Attempt, errorCode: ErrorCode): void {
    if (!SENT_AGAIN.has(errorCode) && this.#attempts.get(attempt.key) === attempt) this.#attempts.delete(attempt.key);
  }
}
