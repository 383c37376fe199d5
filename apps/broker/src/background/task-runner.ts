import type { Tasks } from './tasks.ts';

/** Somewhere to run work that would block the event loop. Tasks run in order. */
export interface TaskRunner {
  run<Name extends keyof Tasks>(name: Name, ...parameters: Parameters<Tasks[Name]>): Promise<ReturnType<Tasks[Name]>>;
  /** Gives its memory back, unless more work comes soon. */
  rest(): void;
  close(): Promise<void>;
}
