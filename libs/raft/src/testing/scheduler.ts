/** Simulated time. Events due at the same moment run in the order that they were made. */
export class Scheduler {
  nowMs = 0;
  /** The next one last. */
  readonly #events: { readonly atMs: number; readonly run: () => void }[] = [];

  after(delayMs: number, run: () => void): void {
    const atMs = this.nowMs + Math.max(0, delayMs);
    this.#events.splice(this.#events.findLastIndex((event) => event.atMs > atMs) + 1, 0, { atMs, run });
  }

  /** Stops early, and says so, once `isDone` holds. */
  advance(durationMs: number, isDone = (): boolean => false): boolean {
    const endMs = this.nowMs + durationMs;
    for (let stepsAtOnce = 0; !isDone(); stepsAtOnce++) {
      if ((this.#events.at(-1)?.atMs ?? Infinity) > endMs) {
        this.nowMs = endMs;
        return false;
      }
      const { atMs, run } = this.#events.pop()!;
      if (atMs > this.nowMs) stepsAtOnce = 0;
      if (stepsAtOnce > 10_000) throw new Error('time stands still');
      this.nowMs = atMs;
      run();
    }
    return true;
  }
}
