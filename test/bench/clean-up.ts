import { constants } from 'node:os';

/** Has a broker's deleted topics and expired segments leave the disk at once. */
export const PROMPT_DELETION = { 'log.segment.delete.delay.ms': 0, 'log.retention.check.interval.ms': 1000 };

const pending = new Set<() => Promise<void>>();

/** Runs `cleanUp` after `work`, or on Ctrl-C, which would otherwise leave gigabytes on the disk. */
export async function withCleanUp<Result>(cleanUp: () => Promise<void>, work: () => Promise<Result>): Promise<Result> {
  pending.add(cleanUp);
  try {
    return await work();
  } finally {
    await cleanUp();
    pending.delete(cleanUp);
  }
}

export function cleanUpOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      const cleanUps = Array.from(pending, (cleanUp) => cleanUp());
      void Promise.allSettled(cleanUps).then(() => process.exit(128 + constants.signals[signal]));
    });
  }
}
