import { NULL_SIZE } from './batch-layout.ts';
import { CorruptRecordsError } from './errors.ts';
import { joinBytes, unzigzag, varintAt, varintEnd, varlongAt } from './varint.ts';

/** Bits of a zigzag value after `joinBytes`: it is negative; its varint goes on. */
const SIGN = 1;
const THIRD_BYTE = 1 << 14;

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
    if (!this.#nextIfShort()) this.#nextOfAnyShape();
  }

  /**
   * The usual record is well formed and has varints of one or two bytes. Reading those in line takes half
   * the time. Anything else is left untouched, for `#nextOfAnyShape` to read or to refuse.
   */
  #nextIfShort(): boolean {
    const { bytes } = this;
    let at = this.position;

    let size = bytes[at++]!;
    if (size > 0x7f) size = joinBytes(size, bytes[at++]!);
    const end = at + (size >> 1);
    if (size & (SIGN | THIRD_BYTE) || end > bytes.length) return false;
    at++; // No record attributes are defined.

    let timestampDelta = bytes[at++]!;
    if (timestampDelta > 0x7f) timestampDelta = joinBytes(timestampDelta, bytes[at++]!);
    const offsetDeltaAt = at;
    let offsetDelta = bytes[at++]!;
    if (offsetDelta > 0x7f) offsetDelta = joinBytes(offsetDelta, bytes[at++]!);
    if ((timestampDelta | offsetDelta) & THIRD_BYTE) return false;

    // A null field's size is 1 in zigzag, so halving steps over it too. A third byte would overshoot `end`.
    const keyAt = at;
    let keySize = bytes[at++]!;
    if (keySize > 0x7f) keySize = joinBytes(keySize, bytes[at++]!);
    at += keySize >> 1;
    let valueSize = bytes[at++]!;
    if (valueSize > 0x7f) valueSize = joinBytes(valueSize, bytes[at++]!);
    at += valueSize >> 1;
    if ((keySize & SIGN && keySize > 1) || (valueSize & SIGN && valueSize > 1)) return false;
    if (at >= end || (bytes[at] === 0 ? at + 1 : headersEnd(bytes, at, end)) !== end) return false;

    this.timestampDelta = unzigzag(timestampDelta);
    this.offsetDelta = unzigzag(offsetDelta);
    this.offsetDeltaAt = offsetDeltaAt;
    this.keyAt = keyAt;
    this.position = end;
    return true;
  }

  #nextOfAnyShape(): void {
    const { bytes, position } = this;
    const attributesAt = varintEnd(bytes, position);
    const end = attributesAt + varintAt(bytes, position);
    if (end <= attributesAt || end > bytes.length) throwMalformed('is missing or cut short');

    const offsetDeltaAt = varintEnd(bytes, attributesAt + 1);
    const keyAt = varintEnd(bytes, offsetDeltaAt);
    const headersAt = fieldEnd(bytes, fieldEnd(bytes, keyAt));
    if (headersEnd(bytes, headersAt, end) !== end) throwMalformed('is not as long as it says');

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
  if (size < NULL_SIZE) throwMalformed('has a key, value or header of negative size');
  return varintEnd(bytes, at) + (size > 0 ? size : 0);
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
