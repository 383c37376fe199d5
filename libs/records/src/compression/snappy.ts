import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';
import { Output } from './output.ts';

const native = lazyRequire<typeof import('snappy')>('snappy');

/** Java frames its blocks as the xerial library does: a magic, two versions, then each block after its size. */
const XERIAL_HEADER = Buffer.from('82534e41505059000000000100000001', 'hex');
const XERIAL_MAGIC_BYTES = 8;
const XERIAL_BLOCK_BYTES = 32 * 1024;
/** At best, three bytes stand for 64. */
const MAX_EXPANSION = 22;

/** Writes xerial framing. Reads that, or one bare block as librdkafka sends. */
export const snappy: Codec = { compress, decompress };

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
  if (!hasXerialHeader(bytes)) return decompressBlock(bytes, 0, maxBytes);
  if (XERIAL_HEADER.compare(bytes, 0, XERIAL_HEADER.length) !== 0) throw damaged('has an unknown xerial version');

  const output = new Output(maxBytes);
  for (let at = XERIAL_HEADER.length; at < bytes.length;) {
    const start = at + 4;
    at = start > bytes.length ? start : start + bytes.readUInt32BE(at);
    if (at > bytes.length) throw damaged('is cut short');
    output.append(decompressBlock(bytes.subarray(start, at), output.size, maxBytes));
  }
  return output.bytes;
}

function hasXerialHeader(bytes: Buffer): boolean {
  if (bytes.length < XERIAL_HEADER.length) return false;
  return XERIAL_HEADER.compare(bytes, 0, XERIAL_MAGIC_BYTES, 0, XERIAL_MAGIC_BYTES) === 0;
}

/** The library allocates whatever size a block declares, so that is checked first. */
function decompressBlock(block: Buffer, usedBytes: number, maxBytes: number): Buffer {
  const size = declaredSize(block);
  if (usedBytes + size > maxBytes) throw new DecompressionLimitError(maxBytes);
  if (size > block.length * MAX_EXPANSION) throw damaged('has a block that claims more than it can hold');
  const { uncompressSync } = native();
  try {
    return uncompressSync(block) as Buffer;
  } catch (cause) {
    throw new CorruptRecordsError('A snappy block is damaged.', { cause });
  }
}

/** A block starts with its decoded size, as an unsigned varint of up to five bytes. */
function declaredSize(block: Buffer): number {
  let size = 0;
  for (let at = 0; at < Math.min(block.length, 5); at++) {
    size += (block[at]! & 0x7f) * 2 ** (7 * at);
    if (block[at]! <= 0x7f) return size;
  }
  throw damaged('has a block without a size');
}

function damaged(problem: string): CorruptRecordsError {
  return new CorruptRecordsError(`The snappy stream ${problem}.`);
}
