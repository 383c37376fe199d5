import { MalformedMessageError } from '../errors.ts';
import { UUID_BYTES } from '../uuid.ts';
import { LONG_STRING_LENGTH, MAX_ARRAY_ELEMENTS, MAX_STRING_BYTES, MAX_TAGGED_FIELDS } from './limits.ts';

/** A cursor over one untrusted message. Every read is checked, and fails only with MalformedMessageError. */
export class Reader {
  /** What is being read, for error messages. */
  path: string;
  readonly #buffer: Buffer;
  #offset = 0;
  #elementsLeft = MAX_ARRAY_ELEMENTS;
  readonly #maxLongStrings: number;
  #longStringCount = 0;

  constructor(buffer: Buffer, path: string, maxLongStrings = Infinity) {
    this.#maxLongStrings = maxLongStrings;
    this.#buffer = buffer;
    this.path = path;
  }

  boolean(): boolean {
    return this.int8() !== 0;
  }

  int8(): number {
    return (this.#buffer[this.#advance(1)]! << 24) >> 24;
  }

  int16(): number {
    const at = this.#advance(2);
    return ((this.#buffer[at]! << 24) >> 16) | this.#buffer[at + 1]!;
  }

  uint16(): number {
    return this.int16() & 0xffff;
  }

  int32(): number {
    const at = this.#advance(4);
    const buffer = this.#buffer;
    return (buffer[at]! << 24) | (buffer[at + 1]! << 16) | (buffer[at + 2]! << 8) | buffer[at + 3]!;
  }

  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  bigInt64(): bigint {
    return this.#buffer.readBigInt64BE(this.#advance(8));
  }

  uuid(): string {
    return this.#buffer.toString('base64url', this.#advance(UUID_BYTES), this.#offset);
  }

  unsignedVarint(): number {
    let value = 0;
    for (let shift = 0; shift < 32; shift += 7) {
      const byte = this.#buffer[this.#advance(1)]!;
      if (shift === 28 && byte > 0x0f) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    return this.fail('a varint is longer than 32 bits');
  }

  /** The length of a string, bytes or array in a flexible version: -1 stands for null. */
  compactLength(): number {
    return this.unsignedVarint() - 1;
  }

  string(length: number): string {
    const text = this.#buffer.toString('utf8', this.#advance(this.#notNull(length)), this.#offset);
    // An invalid byte becomes U+FFFD, three bytes long, and whatever is decoded must fit when it is echoed.
    if (length * 3 > MAX_STRING_BYTES && Buffer.byteLength(text) > MAX_STRING_BYTES) {
      this.fail(`a string is longer than ${MAX_STRING_BYTES} bytes`);
    }
    if (text.length > LONG_STRING_LENGTH && ++this.#longStringCount > this.#maxLongStrings) {
      this.fail(`more than ${this.#maxLongStrings} strings are longer than ${LONG_STRING_LENGTH} characters`);
    }
    return text;
  }

  bytes(length: number): Buffer {
    return Buffer.from(this.records(length));
  }

  records(length: number): Buffer {
    return this.#buffer.subarray(this.#advance(this.#notNull(length)), this.#offset);
  }

  /** Vouches for the length of an array before it is allocated. */
  elementCount(count: number): number {
    if (this.#notNull(count) > this.#bytesLeft) this.fail(`${count} elements cannot fit in ${this.#bytesLeft} bytes`);
    this.#elementsLeft -= count;
    if (this.#elementsLeft < 0) this.fail(`the message has more than ${MAX_ARRAY_ELEMENTS} array elements`);
    return count;
  }

  /** Reads the tagged fields that end a flexible structure. `readKnown` returns false for a tag to be skipped. */
  taggedFields<Target>(target?: Target, readKnown?: (reader: Reader, tag: number, target?: Target) => boolean): void {
    const count = this.unsignedVarint();
    if (count > MAX_TAGGED_FIELDS) this.fail(`${count} tagged fields are more than ${MAX_TAGGED_FIELDS}`);

    for (let index = 0; index < count; index++) {
      const tag = this.unsignedVarint();
      const size = this.unsignedVarint();
      const start = this.#offset;
      if (!readKnown?.(this, tag, target)) this.#advance(size);
      if (this.#offset - start !== size) this.fail(`tag ${tag} declares ${size} bytes but has ${this.#offset - start}`);
    }
  }

  fail(cause: string): never {
    throw new MalformedMessageError(`Malformed ${this.path} at byte ${this.#offset}: ${cause}`);
  }

  get #bytesLeft(): number {
    return this.#buffer.length - this.#offset;
  }

  /** Moves past `size` bytes and returns where they start. */
  #advance(size: number): number {
    if (size > this.#bytesLeft) this.fail(`needs ${size} bytes but ${this.#bytesLeft} are left`);
    const start = this.#offset;
    this.#offset = start + size;
    return start;
  }

  #notNull(length: number): number {
    if (length < 0) this.fail('null is not allowed in this version');
    return length;
  }
}
