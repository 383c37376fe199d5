import { UUID_BYTES } from '../uuid.ts';
import { MAX_STRING_BYTES } from './limits.ts';

/** Bytes that are not in memory, such as a file region. The encoder writes their length and passes them on. */
export interface ExternalBytes {
  readonly length: number;
}

export type Chunk = Buffer | ExternalBytes;

/** From this size on, another chunk costs less than a copy. */
const PASS_THROUGH_BYTES = 16 * 1024;

/**
 * Writes one message after another into a slab and hands out slices of it. A full slab is replaced, never reused,
 * so the slices stay valid. A value that does not fit its field is the caller's bug, and throws RangeError.
 */
export class Writer {
  /** What is being written, for error messages. */
  path = '';
  readonly #slabBytes: number;
  #slab: Buffer;
  /** Where the bytes that are not yet in a chunk begin. */
  #start = 0;
  #offset = 0;
  #chunks: Chunk[] = [];

  constructor(slabBytes = 128) {
    this.#slabBytes = slabBytes;
    this.#slab = Buffer.allocUnsafe(slabBytes);
  }

  /** Starts a message, dropping whatever a failed one left behind. */
  begin(path: string): this {
    this.path = path;
    this.#offset = this.#start;
    this.#chunks = [];
    return this;
  }

  boolean(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    if (!(value >= -0x80 && value <= 0x7f)) this.fail(`${value} is not an int8`);
    this.#byte(value);
  }

  int16(value: number): void {
    if (!(value >= -0x8000 && value <= 0x7fff)) this.fail(`${value} is not an int16`);
    const at = this.#advance(2);
    this.#slab[at] = value >> 8;
    this.#slab[at + 1] = value;
  }

  uint16(value: number): void {
    if (!(value >= 0 && value <= 0xffff)) this.fail(`${value} is not a uint16`);
    this.int16((value << 16) >> 16);
  }

  int32(value: number): void {
    if (!(value >= -0x8000_0000 && value <= 0x7fff_ffff)) this.fail(`${value} is not an int32`);
    const at = this.#advance(4);
    const slab = this.#slab;
    slab[at] = value >> 24;
    slab[at + 1] = value >> 16;
    slab[at + 2] = value >> 8;
    slab[at + 3] = value;
  }

  int64(value: number): void {
    if (Number.isNaN(value)) this.fail('NaN is not an int64');
    const whole = Math.max(Math.trunc(value), -(2 ** 63));
    const saturated = whole >= 2 ** 63;
    this.int32(saturated ? 0x7fff_ffff : Math.floor(whole / 2 ** 32));
    this.int32(saturated ? -1 : whole | 0);
  }

  bigInt64(value: bigint): void {
    if (BigInt.asIntN(64, value) !== value) this.fail(`${value} is not an int64`);
    const at = this.#advance(8);
    this.#slab.writeBigInt64BE(value, at);
  }

  uuid(value: string): void {
    const at = this.#advance(UUID_BYTES);
    const written = this.#slab.write(value, at, UUID_BYTES, 'base64url');
    if (value.length !== 22 || written !== UUID_BYTES) this.fail(`'${value}' is not a uuid`);
  }

  unsignedVarint(value: number): void {
    for (; value > 0x7f; value >>>= 7) this.#byte(value | 0x80);
    this.#byte(value);
  }

  /** The length of bytes or an array: -1 stands for null. */
  length(length: number, flexible: boolean): void {
    if (flexible) this.unsignedVarint(length + 1);
    else this.int32(length);
  }

  string(value: string | null, flexible: boolean): void {
    const length = value === null ? -1 : Buffer.byteLength(value);
    if (length > MAX_STRING_BYTES) this.fail(`a string of ${length} bytes is longer than ${MAX_STRING_BYTES}`);
    if (flexible) this.unsignedVarint(length + 1);
    else this.int16(length);
    if (!value) return;

    const at = this.#advance(length);
    this.#slab.write(value, at);
  }

  bytes(value: Chunk, flexible: boolean): void {
    this.length(value.length, flexible);
    this.#raw(value);
  }

  /** Ends a flexible structure with its tagged fields, each already encoded. */
  taggedFields(fields: readonly (readonly [tag: number, value: Buffer])[]): void {
    this.unsignedVarint(fields.length);
    for (const [tag, value] of fields) {
      this.unsignedVarint(tag);
      this.unsignedVarint(value.length);
      this.#raw(value);
    }
  }

  toChunks(): Chunk[] {
    this.#cut();
    // Let go of a slab that grew for one large message.
    if (this.#slab.length > this.#slabBytes) this.#replaceSlab(this.#slabBytes);
    const chunks = this.#chunks;
    this.#chunks = [];
    return chunks;
  }

  toBuffer(): Buffer {
    this.#cut();
    const buffers = inMemory(this.#chunks);
    return buffers.length === 1 ? buffers[0]! : Buffer.concat(buffers);
  }

  fail(cause: string): never {
    throw new RangeError(`Cannot encode ${this.path}: ${cause}`);
  }

  #byte(value: number): void {
    const at = this.#advance(1);
    this.#slab[at] = value;
  }

  #raw(value: Chunk): void {
    if (value.length === 0) return;
    if (value.length < PASS_THROUGH_BYTES && Buffer.isBuffer(value)) {
      const at = this.#advance(value.length);
      this.#slab.set(value, at);
    } else {
      this.#cut();
      this.#chunks.push(value);
    }
  }

  #cut(): void {
    if (this.#offset > this.#start) this.#chunks.push(this.#slab.subarray(this.#start, this.#offset));
    this.#start = this.#offset;
  }

  /** Reserves `size` bytes and returns where they start. It may replace the slab, so call it first. */
  #advance(size: number): number {
    if (this.#offset + size > this.#slab.length) {
      this.#replaceSlab(Math.max(this.#slabBytes, 2 * (this.#offset - this.#start + size)));
    }
    const at = this.#offset;
    this.#offset = at + size;
    return at;
  }

  #replaceSlab(size: number): void {
    const slab = Buffer.allocUnsafe(size);
    this.#offset = this.#slab.copy(slab, 0, this.#start, this.#offset);
    this.#start = 0;
    this.#slab = slab;
  }
}

/** For the places that have no way to send external bytes. */
export function inMemory(chunks: Chunk[]): Buffer[] {
  if (!chunks.every((chunk) => Buffer.isBuffer(chunk))) throw new TypeError('Records must be in a Buffer here');
  return chunks;
}
