import { assembleBatch, assembleEmptyBatch, maxTimestampOf } from './assemble-batch.ts';
import {
  Attribute,
  BATCH_HEADER_BYTES,
  FieldAt,
  NO_LEADER_EPOCH,
  NO_PRODUCER_EPOCH,
  NO_PRODUCER_ID,
  NO_SEQUENCE,
  type Compression,
} from './batch-layout.ts';
import type { Batch } from './batch.ts';
import { writeInt32, writeInt64 } from './integers.ts';
import { RecordWriter, fieldSize, recordSize, varintSize } from './record-writer.ts';

/** A key or value that is left out is null. */
export interface NewRecord {
  readonly key?: Uint8Array | null;
  readonly value?: Uint8Array | null;
  readonly timestamp: number;
  readonly headers?: readonly { readonly key: string; readonly value: Uint8Array | null }[];
}

export interface BuildOptions {
  readonly compression?: Compression;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
  readonly isTransactional?: boolean;
}

/** A batch of one or more records, with base offset 0. */
export function buildBatch(records: readonly NewRecord[], options: BuildOptions = {}): Batch {
  const baseTimestamp = records[0]?.timestamp;
  if (baseTimestamp === undefined) throw new RangeError('A batch needs at least one record.');

  const contents = {
    compression: options.compression ?? 'none',
    recordCount: records.length,
    baseTimestamp,
    maxTimestamp: maxTimestampOf(records),
    hasDeleteHorizon: false,
  };
  return assembleBatch(headerTemplate(records.length, options), contents, encodeRecords(records, baseTimestamp));
}

/** A batch that takes up `offsetCount` offsets and holds no records. */
export function emptyBatch(offsetCount: number, timestamp: number): Batch {
  if (offsetCount < 1 || offsetCount > 2 ** 31) throw new RangeError(`A batch cannot span ${offsetCount} offsets.`);
  return assembleEmptyBatch(headerTemplate(offsetCount, {}), timestamp);
}

function headerTemplate(offsetCount: number, options: BuildOptions): Buffer {
  const header = Buffer.alloc(BATCH_HEADER_BYTES);
  writeInt32(header, FieldAt.partitionLeaderEpoch, NO_LEADER_EPOCH);
  header[FieldAt.flags] = options.isTransactional ? Attribute.transactional : 0;
  writeInt32(header, FieldAt.lastOffsetDelta, offsetCount - 1);
  writeInt64(header, FieldAt.producerId, options.producerId ?? NO_PRODUCER_ID);
  header.writeInt16BE(options.producerEpoch ?? NO_PRODUCER_EPOCH, FieldAt.producerEpoch);
  header.writeInt32BE(options.baseSequence ?? NO_SEQUENCE, FieldAt.baseSequence);
  return header;
}

function encodeRecords(records: readonly NewRecord[], baseTimestamp: number): Buffer {
  let size = 0;
  records.forEach((record, offsetDelta) => {
    if (!Number.isSafeInteger(record.timestamp)) {
      throw new RangeError(`A timestamp must be a whole number of milliseconds, not ${record.timestamp}.`);
    }
    size += recordSize(record.timestamp - baseTimestamp, sizeFromOffsetDelta(record, offsetDelta));
  });

  const writer = new RecordWriter(size);
  records.forEach((record, offsetDelta) => {
    const { key, value, timestamp, headers = [] } = record;
    writer.startRecord(timestamp - baseTimestamp, sizeFromOffsetDelta(record, offsetDelta));
    writer.writeVarint(offsetDelta);
    writer.writeField(key);
    writer.writeField(value);
    writer.writeVarint(headers.length);
    for (const header of headers) {
      writer.writeText(header.key);
      writer.writeField(header.value);
    }
  });
  return writer.bytes;
}

function sizeFromOffsetDelta({ key, value, headers = [] }: NewRecord, offsetDelta: number): number {
  let size = varintSize(offsetDelta) + fieldSize(key?.length) + fieldSize(value?.length) + varintSize(headers.length);
  for (const header of headers) size += fieldSize(Buffer.byteLength(header.key)) + fieldSize(header.value?.length);
  return size;
}
