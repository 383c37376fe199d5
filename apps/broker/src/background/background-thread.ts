import { Worker } from 'node:worker_threads';
import type { Clock } from '@millrace/service';
import type { TaskRunner } from './task-runner.ts';
import type { TaskOutcome, TaskRequest, Tasks } from './tasks.ts';

/** The build puts `worker.ts` there, beside the code that this file is bundled into. */
const WORKER_URL = new URL('broker-worker.js', import.meta.url);
const LINGER_MS = 5000;

interface Thread {
  readonly worker: Worker;
  /** Tasks run in order, so the oldest of these gets the next outcome. */
  readonly waiting: ((outcome: TaskOutcome) => void)[];
}

/** A thread for work that would block the event loop. It exists only while it is needed. */
export class BackgroundThread implements TaskRunner {
  readonly #clock: Clock;
  #thread: Thread | undefined;
  #cancelStop: (() => void) | undefined;
  #isClosed = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async run<Name extends keyof Tasks>(
    name: Name,
    ...parameters: Parameters<Tasks[Name]>
  ): Promise<ReturnType<Tasks[Name]>> {
    if (this.#isClosed) throw new Error('The broker is stopping.');
    this.#cancelStop?.();
    const { worker, waiting } = (this.#thread ??= this.#start());
    worker.postMessage({ name, parameters } satisfies TaskRequest);
    const outcome = await new Promise<TaskOutcome>((resolve) => waiting.push(resolve));
    if ('error' in outcome) throw outcome.error;
    return outcome.result as ReturnType<Tasks[Name]>;
  }

  rest(): void {
    this.#cancelStop?.();
    if (this.#thread?.waiting.length === 0) this.#cancelStop = this.#clock.after(LINGER_MS, () => void this.#stop());
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelStop?.();
    await this.#stop();
  }

  #start(): Thread {
    const thread: Thread = { worker: new Worker(WORKER_URL), waiting: [] };
    const end = (error: Error): void => {
      if (this.#thread === thread) this.#thread = undefined;
      for (const resolve of thread.waiting.splice(0)) resolve({ error });
    };
    thread.worker
      .on('message', (outcome: TaskOutcome) => thread.waiting.shift()?.(outcome))
      .on('error', end)
      .on('exit', () => end(new Error('The background thread has stopped.')));
    return thread;
  }

  async #stop(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    await thread?.worker.terminate();
  }
}
