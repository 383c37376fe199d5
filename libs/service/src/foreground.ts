import { once } from 'node:events';
import { inspect } from 'node:util';
import { StartupError } from './errors.ts';
import { lossy } from './logger.ts';

export interface ForegroundService {
  /** Printed to stdout once the service has started. */
  readonly readyLine: string;
  /** Resolves when the service cannot go on. */
  readonly failed: Promise<Error>;
  close(): Promise<void>;
}

/**
 * Runs a service as this process: exit status 0 after SIGTERM or SIGINT and a clean stop, and 1 after a failure.
 * A start that is asked to stop may undo itself, and reject with the signal's reason.
 */
export async function runInForeground(start: (signal: AbortSignal) => Promise<ForegroundService>): Promise<never> {
  const stop = new AbortController();
  const stopRequested = once(stop.signal, 'abort');
  // The handlers stay, because Ctrl-C under `npm start` arrives twice and the second must not cut the stop short.
  for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => stop.abort());
  try {
    const service = await start(stop.signal);
    // Closing would write to a disk that can no longer be trusted, so a failure skips it.
    void service.failed.then(exitWithFailure);
    lossy(process.stdout).write(`${service.readyLine}\n`);
    await stopRequested;
    await service.close();
  } catch (error) {
    if (!stop.signal.aborted || error !== stop.signal.reason) exitWithFailure(error);
  }
  process.exit(0);
}

function exitWithFailure(error: unknown): never {
  lossy(process.stderr).write(`${error instanceof StartupError ? error.message : inspect(error)}\n`);
  process.exit(1);
}
