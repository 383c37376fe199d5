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

/** Runs a service as this process: exit status 0 after SIGTERM or SIGINT and a clean stop, and 1 after a failure. */
export async function runInForeground(start: () => Promise<ForegroundService>): Promise<never> {
  // The handlers stay, because Ctrl-C under `npm start` arrives twice and the second must not cut the stop short.
  const stopRequested = new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
  try {
    const service = await start();
    // Closing would write to a disk that can no longer be trusted, so a failure skips it.
    void service.failed.then(exitWithFailure);
    lossy(process.stdout).write(`${service.readyLine}\n`);
    await stopRequested;
    await service.close();
  } catch (error) {
    exitWithFailure(error);
  }
  process.exit(0);
}

function exitWithFailure(error: unknown): never {
  lossy(process.stderr).write(`${error instanceof StartupError ? error.message : inspect(error)}\n`);
  process.exit(1);
}
