import type { Clock } from '@millrace/service';

interface Timer {
  readonly dueMs: number;
  readonly task: () => void;
}

/** A clock that moves only when a test moves it. Tasks for the end of the turn count as timers that are due now. */
export class ManualClock implements Clock {
  readonly #timers = new Set<Timer>();
  #nowMs: number;

  constructor(nowMs = Date.UTC(2025, 0, 1)) {
    this.#nowMs = nowMs;
  }

  get timerCount(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#nowMs;
  }

  monotonicMs(): number {
    return this.#nowMs;
  }

  after(delayMs: number, task: () => void): () => void {
    const timer = { dueMs: this.#nowMs + Math.max(delayMs, 0), task };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  soon(task: () => void): void {
    this.after(0, task);
  }

  /** Runs the timers that fall due on the way, in order, each at its own time. */
  advanceMs(durationMs: number): void {
    const endMs = this.#nowMs + durationMs;
    while (this.runNext(endMs));
    this.#nowMs = endMs;
  }

  /** Runs the earliest timer, unless it is due after `limitMs`. Returns whether it did. */
  runNext(limitMs = Infinity): boolean {
    let next: Timer | undefined;
    for (const timer of this.#timers) if (timer.dueMs < (next?.dueMs ?? Infinity)) next = timer;
    if (!next || next.dueMs > limitMs) return false;
    this.#timers.delete(next);
    this.#nowMs = next.dueMs;
    next.task();
    return true;
  }
}
