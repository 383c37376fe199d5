import { parentPort } from 'node:worker_threads';
import { NodeDisk } from '@millrace/log';
import { createTasks, type TaskOutcome, type TaskRequest } from './tasks.ts';

const tasks = createTasks(new NodeDisk());

parentPort!.on('message', (request: TaskRequest) => parentPort!.postMessage(run(request)));

function run({ name, parameters }: TaskRequest): TaskOutcome {
  try {
    return { result: (tasks[name] as (...parameters: readonly unknown[]) => unknown)(...parameters) };
  } catch (error) {
    return { error: error as Error };
  }
}
