import { assembleBatch, assembleEmptyBatch, maxTimestampOf } from './assemble-batch.ts';
import type { Compression } from './batch-layout.ts';
import type { Batch } from './batch.ts';
import { forEachRecord, uncompressedPayload, type LogRecord } from './read-records.ts';
import { RecordWriter, recordSize } from './record-writer.ts';

export interface FilterOptions {
  readonly maxDecompressedBytes: number;
  /** Given to a batch that keeps a tombstone and has no horizon yet (KIP-534). */
  readonly deleteHorizonMs?: number;
}

interface KeptRecord {
  readonly timestamp: number;
  /** From the offset delta on. These are copied, because a header key need not be valid UTF-8. */
  readonly rest: Buffer;
}

/**
 * Compacts a batch. It keeps its range of offsets and its producer's sequences, even when no record
 * is left. Returns `batch` itself when nothing changes.
 */
export function filterBatch(batch: Batch, keep: (record: LogRecord) => boolean, options: FilterOptions): Batch {
  const kept: KeptRecord[] = [];
  let keepsTombstone = false;
  forEachRecord(batch, options.maxDecompressedBytes, (record, cursor) => {
    if (!keep(record)) return;
    kept.push({ timestamp: record.timestamp, rest: cursor.bytes.subarray(cursor.offsetDeltaAt, cursor.position) });
    keepsTombstone ||= record.value === null;
  });

  const deleteHorizonMs = batch.deleteHorizonMs ?? (keepsTombstone ? options.deleteHorizonMs : undefined);
  if (kept.length === batch.recordCount && deleteHorizonMs === batch.deleteHorizonMs) return batch;
  const [first] = kept;
  if (!first) return assembleEmptyBatch(batch.bytes, batch.maxTimestamp);

  const contents = {
    compression: batch.compression,
    recordCount: kept.length,
    baseTimestamp: deleteHorizonMs ?? first.timestamp,
    maxTimestamp: maxTimestampOf(kept),
    hasDeleteHorizon: deleteHorizonMs !== undefined,
  };
  return assembleBatch(batch.bytes, contents, encodeKept(kept, contents.baseTimestamp));
}

/** The same records in another codec. Returns `batch` itself when it already has that one. */
export function recompress(batch: Batch, compression: Compression, maxDecompressedBytes: number): Batch {
  if (batch.compression === compression) return batch;
  const { recordCount, baseTimestamp, maxTimestamp } = batch;
  const hasDeleteHorizon = batch.deleteHorizonMs !== undefined;
  const contents = { compression, recordCount, baseTimestamp, maxTimestamp, hasDeleteHorizon };
  return assembleBatch(batch.bytes, contents, uncompressedPayload(batch, maxDecompressedBytes));
}

function encodeKept(kept: readonly KeptRecord[], baseTimestamp: number): Buffer {
  const size = kept.reduce((sum, { timestamp, rest }) => sum + recordSize(timestamp - baseTimestamp, rest.length), 0);
  const writer = new RecordWriter(size);
  for (const { timestamp, rest } of kept) {
    writer.startRecord(timestamp - baseTimestamp, rest.length);
    writer.writeBytes(rest);
  }
  return writer.bytes;
}
