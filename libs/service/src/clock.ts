/** Time and timers, handed in so that a simulator can run the real code. */
export interface Clock {
  /** Milliseconds since the epoch. It may jump, so measure durations with `monotonicMs`. */
  now(): number;
  monotonicMs(): number;
  /** Runs the task once, unless the returned function is called first. */
  after(delayMs: number, task: () => void): () => void;
  /** Runs the task at the end of this turn of the event loop. */
  soon(task: () => void): void;
}

/** Node fires a longer timeout at once, so a longer delay takes several. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, task) {
    let timeout: NodeJS.Timeout;
    const wait = (remainingMs: number): void => {
      timeout =
        remainingMs > MAX_TIMEOUT_MS
          ? setTimeout(wait, MAX_TIMEOUT_MS, remainingMs - MAX_TIMEOUT_MS)
          : setTimeout(task, Math.max(remainingMs, 0));
    };
    wait(delayMs);
    return () => clearTimeout(timeout);
  },
  soon(task) {
    setImmediate(task);
  },
};

/** Runs the task after each interval until the returned function is called, which the task itself may do. */
export function every(clock: Clock, intervalMs: number, task: () => void): () => void {
  let cancel = clock.after(intervalMs, function tick(): void {
    cancel = clock.after(intervalMs, tick);
    task();
  });
  return () => cancel();
}
