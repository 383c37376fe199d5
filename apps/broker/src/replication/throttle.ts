import type { Clock } from '@millrace/service';

/** Limits the bytes a second that replicas outside the ISR are sent, or fetch (KIP-73). */
export class Throttle {
  #bytesPerSecond = Infinity;
  readonly #clock: Clock;
  readonly #nodeId: number;
  /** When all that has been spent is paid for. */
  #paidUntilMs = -Infinity;

  constructor(nodeId: number, clock: Clock) {
    this.#nodeId = nodeId;
    this.#clock = clock;
  }

  get isExhausted(): boolean {
    return this.#bytesPerSecond !== Infinity && this.#paidUntilMs > this.#clock.monotonicMs();
  }

  /** Whether a topic's list of throttled replicas names this broker's replica of the partition. */
  covers(throttledReplicas: readonly string[], index: number): boolean {
    if (this.#bytesPerSecond === Infinity) return false;
    return throttledReplicas.includes('*') || throttledReplicas.includes(`${index}:${this.#nodeId}`);
  }

  /** Up to a second of unused time is made up for, since a fetch that waits comes back late. */
  spend(bytes: number): void {
    const startMs = Math.max(this.#paidUntilMs, this.#clock.monotonicMs() - 1000);
    this.#paidUntilMs = startMs + (1000 * bytes) / this.#bytesPerSecond;
  }

  /** A debt that was run up at another rate is forgiven. */
  setRate(bytesPerSecond: number): void {
    if (bytesPerSecond !== this.#bytesPerSecond) this.#paidUntilMs = -Infinity;
    this.#bytesPerSecond = bytesPerSecond;
  }
}
