import { BATCH_HEADER_BYTES, buildBatch, type Batch, type NewRecord } from '@millrace/records';
import type { StoredRecord, Write } from './state-machine.ts';

export interface PackedBatch<R> {
  readonly batch: Batch;
  readonly records: readonly R[];
}

export interface PackOptions<R> {
  readonly maxBatchBytes: number;
  readonly timestamp: number;
  encode(record: R): StoredRecord;
}

/** The most that a record without headers adds to its key and value. */
const MAX_FRAMING_BYTES = 23;

/** Undefined when what must share a batch is too large for one. */
export function packBatches<R>({ records, isAtomic }: Write<R>, options: PackOptions<R>): PackedBatch<R>[] | undefined {
  const { maxBatchBytes, timestamp } = options;
  const runs: { records: R[]; encoded: NewRecord[]; bytes: number }[] = [];
  // Splitting errs on the safe side, and an atomic write is refused early only when it cannot possibly fit.
  const framingBytes = isAtomic ? 0 : MAX_FRAMING_BYTES;

  for (const record of records) {
    const { key, value } = options.encode(record);
    const bytes = framingBytes + key.length + (value?.length ?? 0);
    let run = runs.at(-1);
    if (!run || run.bytes + bytes > maxBatchBytes) {
      if (run && isAtomic) return undefined;
      runs.push((run = { records: [], encoded: [], bytes: BATCH_HEADER_BYTES }));
    }
    run.records.push(record);
    run.encoded.push({ key, value, timestamp });
    run.bytes += bytes;
  }

  const packed = runs.map((run) => ({ batch: buildBatch(run.encoded), records: run.records }));
  return packed.every(({ batch }) => batch.size <= maxBatchBytes) ? packed : undefined;
}
