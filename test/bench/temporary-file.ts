import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withCleanUp } from './clean-up.ts';

/** The path is on the same disk as the broker's data. */
export async function withTemporaryFile<Result>(work: (path: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'millrace-bench-'));
  return withCleanUp(
    () => rm(folder, { recursive: true, force: true }),
    () => work(join(folder, 'data')),
  );
}
