import { NULL_SIZE } from './batch-layout.ts';
import { CorruptRecordsError } from './errors.ts';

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
  keySizeAt = 0;
  hasKey = false;
  /** The next byte to read: after `next`, the end of the current record. */
  position: number;

  constructor(bytes: Buffer, position: number) {
    this.bytes = bytes;
    this.position = position;
  }

  get isAtEnd(): boolean {
    return this.position === this.bytes.length;
  }

  next(): void {
    const size = this.readVarint();
    const end = this.position + size;
    if (size <= 0 || end > this.bytes.length) throwMalformed('is missing or cut short');

    this.position++;
    this.timestampDelta = this.#readVarlong();
    this.offsetDeltaAt = this.position;
    this.offsetDelta = this.readVarint();
    this.keySizeAt = this.position;
    this.hasKey = this.#skipField(end);
    this.#skipField(end);
    const headerCount = this.readVarint();
    if (headerCount !== 0) this.#skipHeaders(headerCount, end);
    if (this.position !== end) throwMalformed('is not as long as it says');
  }

  readVarint(): number {
    const { bytes } = this;
    let byte = bytes[this.position++] ?? 0;
    let zigzag = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      if (shift > 28) throwMalformed('has a varint of more than 5 bytes');
      byte = bytes[this.position++] ?? 0;
      zigzag |= (byte & 0x7f) << shift;
    }
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** Exact up to 2^53, because the sign bit is taken off before the rest is added up. */
  #readVarlong(): number {
    const { bytes } = this;
    let byte = bytes[this.position++] ?? 0;
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let weight = 2 ** 6; byte > 0x7f; weight *= 2 ** 7) {
      if (weight > 2 ** 62) throwMalformed('has a varlong of more than 10 bytes');
      byte = bytes[this.position++] ?? 0;
      magnitude += (byte & 0x7f) * weight;
    }
    return isNegative ? -1 - magnitude : magnitude;
  }

  /** Returns false for a null field. */
  #skipField(end: number): boolean {
    const size = this.readVarint();
    if (size === NULL_SIZE) return false;
    if (size < 0 || size > end - this.position) throwMalformed('has a key, value or header that does not fit in it');
    this.position += size;
    return true;
  }

  #skipHeaders(count: number, end: number): void {
    if (count < 0) throwMalformed('has a negative number of headers');
    for (let index = 0; index < count; index++) {
      if (!this.#skipField(end)) throwMalformed('has a header with a null key');
      this.#skipField(end);
    }
  }
}

function throwMalformed(problem: string): never {
  throw new CorruptRecordsError(`A record ${problem}.`);
}
