import { Batch, BATCH_HEADER_BYTES } from '@millrace/records';
import { DamagedLogError } from '../errors.ts';
import type { LogFile } from './log-file.ts';

const SCAN_WINDOW_BYTES = 1 << 20;
/** One read usually covers the way from an index entry to the batch that is sought. */
const headerWindow = Buffer.allocUnsafeSlow(4096 + 2 * BATCH_HEADER_BYTES);

/** Yields the batches between two positions, and stops at the first that is not whole and intact. */
export function* scanBatches(file: LogFile, start: number, end: number): Generator<Batch> {
  let window: Buffer = Buffer.alloc(0);
  let windowStart = start;
  const load = (position: number, size: number): boolean => {
    if (position + size > end) return false;
    if (position + size <= windowStart + window.length) return true;
    window = Buffer.allocUnsafe(Math.min(Math.max(size, SCAN_WINDOW_BYTES), end - position));
    windowStart = position;
    return file.handle.read(window, position) === window.length;
  };

  for (let position = start; load(position, BATCH_HEADER_BYTES);) {
    const header = new Batch(window, position - windowStart);
    if (!header.hasPlausibleHeader || !load(position, header.size)) return;
    const batch = new Batch(window, position - windowStart);
    if (!batch.hasValidCrc) return;
    position += batch.size;
    yield batch;
  }
}

/** Like `scanBatches`, for a file that must be intact. */
export function* scanIntactBatches(file: LogFile, size: number): Generator<Batch> {
  let position = 0;
  for (const batch of scanBatches(file, 0, size)) {
    position += batch.size;
    yield batch;
  }
  if (position < size) throw new DamagedLogError(file.path, `the batch at byte ${position} is corrupt`);
}

export interface LocatedBatch {
  readonly position: number;
  readonly size: number;
  readonly nextOffset: number;
  readonly isEmpty: boolean;
}

export type BatchTest = (header: Batch, position: number) => boolean;

/** Hops from header to header until one passes the test. */
export function findBatch(file: LogFile, start: number, end: number, test: BatchTest): LocatedBatch | undefined {
  let windowStart = start;
  let windowEnd = start;
  for (let position = start; position < end;) {
    if (position + BATCH_HEADER_BYTES > windowEnd) {
      windowStart = position;
      windowEnd = position + file.handle.read(headerWindow, position);
    }
    const header = new Batch(headerWindow, position - windowStart);
    if (position + BATCH_HEADER_BYTES > windowEnd || !header.hasPlausibleHeader || position + header.size > end) {
      throw new DamagedLogError(file.path, `no batch starts at byte ${position}`);
    }
    if (test(header, position)) {
      return { position, size: header.size, nextOffset: header.nextOffset, isEmpty: header.recordCount === 0 };
    }
    position += header.size;
  }
  return undefined;
}
