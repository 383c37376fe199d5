import { NULL_SIZE } from './batch-layout.ts';
import { CorruptRecordsError } from './errors.ts';
import { varintAt, varintEnd, varlongAt } from './varint.ts';

/**
 * Walks records in place, checks their framing and allocates nothing. The fields describe the current record.
 *
 *     record = size attributes:int8 timestampDelta offsetDelta key:field value:field headerCount (field field)*
 *     field  = size byte*
 *
 * Sizes, deltas and counts are zigzag varints.
 */
export class RecordCursor {
  readonly bytes: Buffer;
  timestampDelta = 0;
  offsetDelta = 0;
  offsetDeltaAt = 0;
  keyAt = 0;
  /** Where the current record ends and the next one starts. */
  position: number;

  constructor(bytes: Buffer, position: number) {
    this.bytes = bytes;
    this.position = position;
  }

  get isAtEnd(): boolean {
    return this.position === this.bytes.length;
  }

  next(): void {
    const { bytes, position } = this;
    const attributesAt = varintEnd(bytes, position);
    const end = attributesAt + varintAt(bytes, position);
    if (end <= attributesAt || end > bytes.length) throwMalformed('is missing or cut short');

    const offsetDeltaAt = varintEnd(bytes, attributesAt + 1);
    const keyAt = varintEnd(bytes, offsetDeltaAt);
    const headersAt = fieldEnd(bytes, fieldEnd(bytes, keyAt));
    const lastFieldEnd = bytes[headersAt] === 0 ? headersAt + 1 : headersEnd(bytes, headersAt, end);
    if (lastFieldEnd !== end) throwMalformed('is not as long as it says');

    this.timestampDelta = varlongAt(bytes, attributesAt + 1);
    this.offsetDelta = varintAt(bytes, offsetDeltaAt);
    this.offsetDeltaAt = offsetDeltaAt;
    this.keyAt = keyAt;
    this.position = end;
  }

  get hasKey(): boolean {
    return varintAt(this.bytes, this.keyAt) !== NULL_SIZE;
  }
}

function fieldEnd(bytes: Buffer, at: number): number {
  const size = varintAt(bytes, at);
  if (size < 0) return nullFieldEnd(bytes, at);
  return varintEnd(bytes, at) + size;
}

function nullFieldEnd(bytes: Buffer, at: number): number {
  if (varintAt(bytes, at) !== NULL_SIZE) throwMalformed('has a key, value or header of negative size');
  return varintEnd(bytes, at);
}

function headersEnd(bytes: Buffer, countAt: number, recordEnd: number): number {
  const count = varintAt(bytes, countAt);
  if (count < 0) throwMalformed('has a negative number of headers');
  let at = varintEnd(bytes, countAt);
  for (let index = 0; index < count && at <= recordEnd; index++) {
    if (varintAt(bytes, at) < 0) throwMalformed('has a header without a key');
    at = fieldEnd(bytes, fieldEnd(bytes, at));
  }
  return at;
}

function throwMalformed(problem: string): never {
  throw new CorruptRecordsError(`A record ${problem}.`);
}
