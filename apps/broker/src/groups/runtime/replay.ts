import { readRecords, type Batch } from '@millrace/records';
import type { Clock } from '@millrace/service';

const BYTES_PER_TURN = 256 * 1024;
const MAX_DECOMPRESSED_BATCH_BYTES = 128 * 1024 * 1024;

/**
 * Gives the records of each batch. Cached pages are read without waiting, so it pauses now and then: a broker whose
 * event loop stands still misses its heartbeats and is fenced.
 */
export async function* replayInTurns(
  batches: AsyncIterable<Batch>,
  clock: Clock,
): AsyncGenerator<ReturnType<typeof readRecords>> {
  let turnBytes = 0;
  for await (const batch of batches) {
    turnBytes += batch.size;
    yield readRecords(batch, MAX_DECOMPRESSED_BATCH_BYTES);
    if (turnBytes < BYTES_PER_TURN) continue;
    turnBytes = 0;
    await new Promise<void>((resolve) => clock.soon(resolve));
  }
}
