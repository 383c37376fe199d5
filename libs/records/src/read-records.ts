import { BATCH_HEADER_BYTES, NULL_SIZE } from './batch-layout.ts';
import type { Batch } from './batch.ts';
import { decompress } from './compression/codecs.ts';
import { CorruptRecordsError } from './errors.ts';
import { RecordCursor } from './record-cursor.ts';

export interface RecordHeader {
  key: string;
  value: Buffer | null;
}

export interface LogRecord {
  offset: number;
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: RecordHeader[];
}

/** Keys and values are views: of the batch's own bytes, unless it is compressed. The CRC is not checked. */
export function readRecords(batch: Batch, maxDecompressedBytes: number): LogRecord[] {
  const records: LogRecord[] = [];
  forEachRecord(batch, maxDecompressedBytes, (record) => records.push(record));
  return records;
}

/** Hands `visit` each record, with the cursor that stands on it. */
export function forEachRecord(
  batch: Batch,
  maxDecompressedBytes: number,
  visit: (record: LogRecord, cursor: RecordCursor) => void,
): void {
  const { baseOffset, baseTimestamp, maxTimestamp, hasLogAppendTime, recordCount } = batch;
  const bytes = uncompressedPayload(batch, maxDecompressedBytes);
  const cursor = new RecordCursor(bytes, 0);
  const fields = new RecordCursor(bytes, 0);

  for (let index = 0; index < recordCount; index++) {
    cursor.next();
    fields.position = cursor.keySizeAt;
    const record = {
      offset: baseOffset + cursor.offsetDelta,
      timestamp: hasLogAppendTime ? maxTimestamp : baseTimestamp + cursor.timestampDelta,
      key: readField(fields),
      value: readField(fields),
      headers: readHeaders(fields),
    };
    visit(record, cursor);
  }
  if (!cursor.isAtEnd) throw new CorruptRecordsError(`Bytes remain after the batch's ${recordCount} records.`);
}

export function uncompressedPayload(batch: Batch, maxDecompressedBytes: number): Buffer {
  return decompress(batch.compression, batch.bytes.subarray(BATCH_HEADER_BYTES), maxDecompressedBytes);
}

function readField(fields: RecordCursor): Buffer | null {
  const size = fields.readVarint();
  return size === NULL_SIZE ? null : fields.bytes.subarray(fields.position, (fields.position += size));
}

function readHeaders(fields: RecordCursor): RecordHeader[] {
  const headers: RecordHeader[] = [];
  for (let left = fields.readVarint(); left > 0; left--) {
    headers.push({ key: readField(fields)!.toString(), value: readField(fields) });
  }
  return headers;
}
