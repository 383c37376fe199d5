import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';
import { borrowOutput, bytesOf, viewOf, withRoom } from './output.ts';
import { decodeElements } from './snappy-block.ts';

const native = lazyRequire<typeof import('snappy')>('snappy');

/** Java frames its blocks as the xerial library does: a magic, two versions, then each block after its size. */
const XERIAL_HEADER = Buffer.from('82534e41505059000000000100000001', 'hex');
const XERIAL_MAGIC_BYTES = 8;
const XERIAL_BLOCK_BYTES = 32 * 1024;
/** At best, three bytes stand for 64. */
const MAX_EXPANSION = 22;

/** Writes xerial framing. Reads that, or one bare block as librdkafka sends. */
export const snappy: Codec = { compress, decompress, lendsOutput: true };

function compress(bytes: Buffer): Buffer {
  const parts: Buffer[] = [XERIAL_HEADER];
  for (let at = 0; at < bytes.length; at += XERIAL_BLOCK_BYTES) {
    const block = native().compressSync(bytes.subarray(at, at + XERIAL_BLOCK_BYTES));
    const size = Buffer.allocUnsafe(4);
    size.writeUInt32BE(block.length);
    parts.push(size, block);
  }
  return Buffer.concat(parts);
}

function decompress(bytes: Buffer, maxBytes: number): Buffer {
  const input = viewOf(bytes);
  const isFramed = bytes.length >= XERIAL_HEADER.length && startsWithXerialMagic(bytes);
  let output = borrowOutput();
  let outputSize = 0;

  const decodeBlock = (start: number, end: number): void => {
    const { size, elementsAt } = readPreamble(input, start, end);
    const outputEnd = outputSize + size;
    if (outputEnd > maxBytes) throw new DecompressionLimitError(maxBytes);
    if (size > (end - start) * MAX_EXPANSION) throw damaged('has a block that claims more than it can hold');
    output = withRoom(output, outputSize, outputEnd, maxBytes);
    decodeElements(input, elementsAt, end, output, outputSize, outputEnd);
    outputSize = outputEnd;
  };

  if (isFramed) forEachXerialBlock(bytes, decodeBlock);
  else decodeBlock(0, bytes.length);
  return bytesOf(output, 0, outputSize);
}

function startsWithXerialMagic(bytes: Buffer): boolean {
  return XERIAL_HEADER.compare(bytes, 0, XERIAL_MAGIC_BYTES, 0, XERIAL_MAGIC_BYTES) === 0;
}

function forEachXerialBlock(bytes: Buffer, visit: (start: number, end: number) => void): void {
  for (let at = XERIAL_HEADER.length; at < bytes.length;) {
    const start = at + 4;
    if (start > bytes.length) throw damaged('is cut short');
    at = start + bytes.readUInt32BE(at);
    if (at > bytes.length) throw damaged('is cut short');
    visit(start, at);
  }
}

/** A block starts with its decoded size, as an unsigned varint of up to five bytes. */
function readPreamble(input: DataView, start: number, end: number): { size: number; elementsAt: number } {
  let size = 0;
  for (let at = start, weight = 1; at < Math.min(end, start + 5); weight *= 0x80) {
    const byte = input.getUint8(at++);
    size += (byte & 0x7f) * weight;
    if (byte <= 0x7f) return { size, elementsAt: at };
  }
  throw damaged('has a block without a size');
}

function damaged(problem: string): CorruptRecordsError {
  return new CorruptRecordsError(`The snappy stream ${problem}.`);
}
