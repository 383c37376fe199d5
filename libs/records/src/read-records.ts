import { BATCH_HEADER_BYTES, NULL_SIZE } from './batch-layout.ts';
import type { Batch } from './batch.ts';
import { decompress } from './compression/codecs.ts';
import { CorruptRecordsError } from './errors.ts';
import { RecordCursor } from './record-cursor.ts';
import { varintAt, varintEnd } from './varint.ts';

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
  const fields = new FieldReader(bytes);

  for (let index = 0; index < recordCount; index++) {
    cursor.next();
    fields.position = cursor.keyAt;
    const record = {
      offset: baseOffset + cursor.offsetDelta,
      timestamp: hasLogAppendTime ? maxTimestamp : baseTimestamp + cursor.timestampDelta,
      key: fields.readField(),
      value: fields.readField(),
      headers: fields.readHeaders(),
    };
    visit(record, cursor);
  }
  if (!cursor.isAtEnd) throw new CorruptRecordsError(`Bytes remain after the batch's ${recordCount} records.`);
}

export function uncompressedPayload(batch: Batch, maxDecompressedBytes: number): Buffer {
  return decompress(batch.compression, batch.bytes.subarray(BATCH_HEADER_BYTES), maxDecompressedBytes);
}

/** Reads the fields of a record whose framing the cursor has checked. */
class FieldReader {
  readonly #bytes: Buffer;
  position = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  readField(): Buffer | null {
    const size = this.#readVarint();
    return size === NULL_SIZE ? null : this.#bytes.subarray(this.position, (this.position += size));
  }

  readHeaders(): RecordHeader[] {
    const headers: RecordHeader[] = [];
    for (let left = this.#readVarint(); left > 0; left--) {
      headers.push({ key: this.readField()!.toString(), value: this.readField() });
    }
    return headers;
  }

  #readVarint(): number {
    const value = varintAt(this.#bytes, this.position);
    this.position = varintEnd(this.#bytes, this.position);
    return value;
  }
}
