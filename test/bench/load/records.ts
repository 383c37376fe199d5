import { buildBatch, type Batch, type BuildOptions, type Compression } from '@millrace/records';
import { Random } from '@millrace/testing';
import { times } from '../statistics.ts';

export interface BatchShape {
  readonly recordsPerBatch: number;
  readonly valueBytes: number;
  readonly headerCount?: number;
  readonly compression?: Compression;
}

const EVENTS = ['viewed', 'added-to-basket', 'ordered', 'paid', 'shipped', 'returned'];

export function batchOf(shape: BatchShape, options: BuildOptions = {}): Batch {
  const { recordsPerBatch, valueBytes, headerCount = 0, compression } = shape;
  const timestamp = Date.now();
  const headers = times(headerCount, (index) => ({ key: `header-${index}`, value: Buffer.from(`value-${index}`) }));
  const records = valuesOf(recordsPerBatch, valueBytes).map((value) => ({ value, timestamp, headers }));
  return buildBatch(records, { ...options, compression });
}

/** Text that compresses about as well as real events do, and is the same on every call. */
export function valuesOf(count: number, valueBytes: number): Buffer[] {
  const random = new Random(1);
  let text = '';
  while (text.length < count * valueBytes) {
    text += JSON.stringify({ customer: random.below(1e9), event: random.pick(EVENTS), cents: random.below(1e5) });
  }
  const bytes = Buffer.from(text);
  return times(count, (index) => bytes.subarray(index * valueBytes, (index + 1) * valueBytes));
}
