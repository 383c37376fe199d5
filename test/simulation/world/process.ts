import type { Clock } from '@millrace/service';
import type { World } from './world.ts';

const START_MS = Date.UTC(2025, 0, 1);
/** No timer of Node fires sooner. */
const MIN_DELAY_MS = 1;
const MAX_TURN_MS = 5;

/** One life of a program. All that happens to it goes through `run`, so it can be paused, and stays dead once killed. */
export class Process implements Clock {
  readonly host: string;
  isAlive = true;
  readonly #world: World;
  /** What has come up during a pause, oldest first. */
  readonly #backlog: (() => void)[] = [];
  #isPaused = false;
  #turnEndMs = 0;

  constructor(world: World, host: string) {
    this.#world = world;
    this.host = host;
  }

  now(): number {
    return START_MS + Math.floor(this.#world.nowMs);
  }

  monotonicMs(): number {
    return this.#world.nowMs;
  }

  after(delayMs: number, task: () => void): () => void {
    const event = this.#world.after(Math.max(delayMs, MIN_DELAY_MS), () => this.run(() => event.task && task()));
    return () => void (event.task = undefined);
  }

  /** A turn of the event loop takes a while, and other requests may be read before it ends. */
  soon(task: () => void): void {
    const world = this.#world;
    if (this.#turnEndMs < world.nowMs) this.#turnEndMs = world.nowMs + world.spread(0.02, MAX_TURN_MS);
    world.at(this.#turnEndMs, () => this.run(task));
  }

  run(task: () => void): void {
    if (!this.isAlive) return;
    if (this.#isPaused || this.#backlog.length > 0) this.#backlog.push(task);
    else task();
  }

  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
    this.#world.after(0, () => {
      if (!this.isAlive || this.#isPaused || this.#backlog.length === 0) return;
      this.resume();
      this.#backlog.shift()!();
    });
  }
}
