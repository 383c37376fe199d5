import { parentPort } from 'node:worker_threads';
import { TASKS, type TaskOutcome, type TaskRequest } from './tasks.ts';

parentPort!.on('message', (request: TaskRequest) => parentPort!.postMessage(run(request)));

function run({ name, parameters }: TaskRequest): TaskOutcome {
  try {
    return { result: (TASKS[name] as (...parameters: readonly unknown[]) => unknown)(...parameters) };
  } catch (error) {
    return { error: error as Error };
  }
}
