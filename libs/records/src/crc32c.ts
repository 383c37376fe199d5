import { lazyRequire } from './lazy-require.ts';

const native = lazyRequire<typeof import('@node-rs/crc32')>('@node-rs/crc32');

/** Below this size, making a view and calling native code costs more than the table does. */
const NATIVE_FROM_BYTES = 320;
const POLYNOMIAL = 0x82f63b78;
const TABLE = slicingTable();

/** The CRC-32C of `bytes`, unsigned. Pass the CRC of what came before to continue it. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  return crc32cOfRange(bytes, 0, bytes.length, previous);
}

export function crc32cOfRange(bytes: Uint8Array, start: number, end: number, previous = 0): number {
  if (end - start >= NATIVE_FROM_BYTES) {
    return native().crc32c(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start), previous);
  }

  let crc = ~previous;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    crc =
      TABLE[0x700 | ((crc ^ bytes[at]!) & 0xff)]! ^
      TABLE[0x600 | (((crc >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      TABLE[0x500 | (((crc >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      TABLE[0x400 | ((crc >>> 24) ^ bytes[at + 3]!)]! ^
      TABLE[0x300 | bytes[at + 4]!]! ^
      TABLE[0x200 | bytes[at + 5]!]! ^
      TABLE[0x100 | bytes[at + 6]!]! ^
      TABLE[bytes[at + 7]!]!;
  }
  for (; at < end; at++) crc = TABLE[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
  return ~crc >>> 0;
}

/** Slicing-by-8: row n holds the CRC of each byte followed by n zero bytes. */
function slicingTable(): Int32Array {
  const table = new Int32Array(8 * 256);
  for (let index = 0; index < table.length; index++) {
    let crc = index < 256 ? index : table[index - 256]!;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ POLYNOMIAL : crc >>> 1;
    table[index] = crc;
  }
  return table;
}
