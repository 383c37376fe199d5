import { NULL_SIZE } from './batch-layout.ts';

/** Writes records into a buffer whose size the caller has worked out with the functions below. */
export class RecordWriter {
  readonly bytes: Buffer;
  #position = 0;

  constructor(size: number) {
    this.bytes = Buffer.allocUnsafe(size);
  }

  /** Writes all that precedes the offset delta. `restSize` counts from there to the record's end. */
  startRecord(timestampDelta: number, restSize: number): void {
    this.writeVarint(bodySize(timestampDelta, restSize));
    this.bytes[this.#position++] = 0; // No record attributes are defined.
    this.writeVarint(timestampDelta);
  }

  /** Uses arithmetic, because bit operators would cut a timestamp delta to 32 bits. */
  writeVarint(value: number): void {
    const magnitude = magnitudeOf(value);
    let byte = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
    for (let rest = Math.floor(magnitude / 2 ** 6); rest > 0; rest = Math.floor(rest / 2 ** 7)) {
      this.bytes[this.#position++] = byte | 0x80;
      byte = rest & 0x7f;
    }
    this.bytes[this.#position++] = byte;
  }

  writeField(field: Uint8Array | null | undefined): void {
    this.writeVarint(field?.length ?? NULL_SIZE);
    if (field) this.writeBytes(field);
  }

  writeText(text: string): void {
    this.writeVarint(Buffer.byteLength(text));
    this.#position += this.bytes.write(text, this.#position);
  }

  writeBytes(bytes: Uint8Array): void {
    this.bytes.set(bytes, this.#position);
    this.#position += bytes.length;
  }
}

export function recordSize(timestampDelta: number, restSize: number): number {
  return fieldSize(bodySize(timestampDelta, restSize));
}

export function fieldSize(contentSize: number | undefined): number {
  return contentSize === undefined ? varintSize(NULL_SIZE) : varintSize(contentSize) + contentSize;
}

export function varintSize(value: number): number {
  const magnitude = magnitudeOf(value);
  let size = 1;
  for (let limit = 2 ** 6; magnitude >= limit; limit *= 2 ** 7) size++;
  return size;
}

function bodySize(timestampDelta: number, restSize: number): number {
  return 1 + varintSize(timestampDelta) + restSize;
}

/** A zigzag varint without its sign bit. */
function magnitudeOf(value: number): number {
  return value < 0 ? -1 - value : value;
}
