import { Random } from '@millrace/testing';
import { EventQueue, type QueuedEvent } from './event-queue.ts';

/** Node drains promises, and reports unhandled rejections, between any two immediates of one turn. */
const STEPS_PER_TURN = 200;

/** The time, the chance and the verdict that all parts of one run share. A step is one event, and all promises after it. */
export class World {
  readonly random: Random;
  /** How often each kind of thing has happened. */
  readonly counts: Record<string, number> = {};
  readonly trace: ((line: string) => void) | undefined;
  nowMs = 0;
  stepCount = 0;
  /** The first invariant that broke. It ends the run. */
  failure: string | undefined;
  onCount: ((what: string) => void) | undefined;
  readonly #events = new EventQueue();

  constructor(seed: number, trace?: (line: string) => void) {
    this.random = new Random(seed);
    this.trace = trace && ((line) => trace(`${this.nowMs.toFixed(2).padStart(9)} ${line}`));
  }

  after(delayMs: number, task: () => void): QueuedEvent {
    return this.at(this.nowMs + Math.max(delayMs, 0), task);
  }

  at(timeMs: number, task: () => void): QueuedEvent {
    return this.#events.add(timeMs, task);
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Each order of magnitude is as likely as the others. */
  spread(min: number, max: number): number {
    return min * (max / min) ** this.random.next();
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.onCount?.(what);
  }

  fail(cause: unknown): void {
    this.failure ??= cause instanceof Error ? (cause.stack ?? cause.message) : String(cause);
  }

  /** Takes steps until the story has ended or something has failed. */
  async run(story: () => Promise<void>, afterStep: () => void): Promise<void> {
    let isOver = false;
    const fail = (cause: unknown): void => this.fail(cause);
    const step = (): void => {
      if (isOver || this.failure) return;
      try {
        afterStep();
        if (!this.failure) this.#runNext();
      } catch (error) {
        fail(error);
      }
    };
    process.on('unhandledRejection', fail);
    story().then(() => (isOver = true), fail);
    while (!isOver && !this.failure) {
      for (let count = 0; count < STEPS_PER_TURN; count++) setImmediate(step);
      await new Promise((resolve) => setImmediate(resolve));
    }
    process.off('unhandledRejection', fail);
  }

  #runNext(): void {
    const event = this.#events.takeFirst();
    if (!event) return this.fail('Nothing is left to happen.');
    this.nowMs = event.dueMs;
    this.stepCount++;
    event.task!();
  }
}
