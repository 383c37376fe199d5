import { writeCrc } from './batch-crc.ts';
import {
  Attribute,
  BATCH_HEADER_BYTES,
  COMPRESSIONS,
  FieldAt,
  LOG_OVERHEAD_BYTES,
  MAGIC,
  NO_TIMESTAMP,
  type Compression,
} from './batch-layout.ts';
import { Batch } from './batch.ts';
import { compress } from './compression/codecs.ts';
import { writeInt32, writeInt64 } from './integers.ts';

/** The part of a header that follows from the batch's records. */
export interface BatchContents {
  readonly compression: Compression;
  readonly recordCount: number;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
  /** Whether the base timestamp is a delete horizon. */
  readonly hasDeleteHorizon: boolean;
}

/**
 * Makes a batch of uncompressed `records`. Its offsets, leader epoch, producer and other flags
 * are copied from the header at the start of `template`.
 */
export function assembleBatch(template: Buffer, contents: BatchContents, records: Buffer): Batch {
  const bytes = Buffer.concat([template.subarray(0, BATCH_HEADER_BYTES), compress(contents.compression, records)]);
  const flags =
    (bytes.readUInt8(FieldAt.flags) & ~(Attribute.compression | Attribute.deleteHorizon)) |
    COMPRESSIONS.indexOf(contents.compression) |
    (contents.hasDeleteHorizon ? Attribute.deleteHorizon : 0);

  writeInt32(bytes, FieldAt.length, bytes.length - LOG_OVERHEAD_BYTES);
  bytes[FieldAt.magic] = MAGIC;
  bytes[FieldAt.flags] = flags;
  writeInt64(bytes, FieldAt.baseTimestamp, contents.baseTimestamp);
  writeInt64(bytes, FieldAt.maxTimestamp, contents.maxTimestamp);
  writeInt32(bytes, FieldAt.recordCount, contents.recordCount);
  writeCrc(bytes);
  return new Batch(bytes);
}

export function assembleEmptyBatch(template: Buffer, maxTimestamp: number): Batch {
  return assembleBatch(
    template,
    { compression: 'none', recordCount: 0, baseTimestamp: NO_TIMESTAMP, maxTimestamp, hasDeleteHorizon: false },
    Buffer.alloc(0),
  );
}

export function maxTimestampOf(records: readonly { readonly timestamp: number }[]): number {
  return records.reduce((latest, { timestamp }) => Math.max(latest, timestamp), NO_TIMESTAMP);
}
