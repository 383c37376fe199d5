import { lazyRequire } from './lazy-require.ts';

const native = lazyRequire<typeof import('@node-rs/crc32')>('@node-rs/crc32');

/** Below this size, making a view and calling native code costs more than the table does. */
const NATIVE_FROM_BYTES = 384;
const POLYNOMIAL = 0x82f63b78;
const crcByTable = crcFunctionOf(slicingTable());

/** The CRC-32C of `bytes`, unsigned. Pass the CRC of what came before to continue it. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  return crc32cOfRange(bytes, 0, bytes.length, previous);
}

export function crc32cOfRange(bytes: Uint8Array, start: number, end: number, previous = 0): number {
  if (end - start >= NATIVE_FROM_BYTES) {
    return native().crc32c(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start), previous);
  }
  return crcByTable(bytes, start, end, previous);
}

/** A closure's table is a constant to the compiler, which a module's is not once it has been bundled. */
function crcFunctionOf(table: Int32Array): (bytes: Uint8Array, start: number, end: number, previous: number) => number {
  return (bytes, start, end, previous) => {
    let crc = ~previous;
    let at = start;
    for (; at + 8 <= end; at += 8) {
      crc =
        table[0x700 | ((crc ^ bytes[at]!) & 0xff)]! ^
        table[0x600 | (((crc >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
        table[0x500 | (((crc >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
        table[0x400 | ((crc >>> 24) ^ bytes[at + 3]!)]! ^
        table[0x300 | bytes[at + 4]!]! ^
        table[0x200 | bytes[at + 5]!]! ^
        table[0x100 | bytes[at + 6]!]! ^
        table[bytes[at + 7]!]!;
    }
    for (; at < end; at++) crc = table[(crc ^ bytes[at]!) & 0xff]! ^ (crc >>> 8);
    return ~crc >>> 0;
  };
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
