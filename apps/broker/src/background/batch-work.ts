import {
  Batch,
  checkBatch,
  forEachRecord,
  recompress,
  type BatchFault,
  type BatchRules,
  type Compression,
} from '@millrace/records';

// The work that needs a batch's records, and so may have to decompress them. It runs on either side of the thread.

export interface RecordPosition {
  readonly offset: number;
  readonly timestamp: number;
}

/** Checks a producer's batch, and gives it the topic's compression if that has one. */
export function prepareBatch(
  bytes: Buffer,
  rules: BatchRules,
  compression: Compression | undefined,
): Batch | BatchFault {
  const fault = checkBatch(bytes, rules);
  if (fault) return fault;
  const batch = new Batch(bytes);
  return compression && compression !== batch.compression
    ? recompress(batch, compression, rules.maxDecompressedBytes)
    : batch;
}

/** The first record from `offset` on whose time is at or after `timestamp`. */
export function findRecord(
  batch: Batch,
  timestamp: number,
  offset: number,
  maxBytes: number,
): RecordPosition | undefined {
  let found: RecordPosition | undefined;
  forEachRecord(batch, maxBytes, (record) => {
    if (record.offset >= offset && record.timestamp >= timestamp)
      found ??= { offset: record.offset, timestamp: record.timestamp };
  });
  return found;
}
