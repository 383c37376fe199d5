import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';
import { decodeBlock } from './lz4-block.ts';
import { Output } from './output.ts';
import { xxhash32 } from './xxhash32.ts';

const lz4Library = lazyRequire<typeof import('lz4-napi')>('lz4-napi');

const FRAME_MAGIC = 0x184d2204;
const FLAGS_AT = 4;
const BLOCK_SIZE_AT = 5;
const CONTENT_SIZE_AT = 6;
const Flag = { contentChecksum: 0x04, contentSize: 0x08, blockChecksums: 0x10, independentBlocks: 0x20 } as const;
/** The other flags must say version 1 and no dictionary. */
const FIXED_FLAGS = { mask: 0xc3, value: 0x40 } as const;
const MAX_BLOCK_BYTES_BY_CODE = new Map([
  [0x40, 64 * 1024],
  [0x50, 256 * 1024],
  [0x60, 1024 * 1024],
  [0x70, 4096 * 1024],
]);
const STORED_BLOCK = 2 ** 31;
const END_MARK = 0;

interface FrameHeader {
  readonly flags: number;
  readonly maxBlockBytes: number;
  readonly contentSize: number | undefined;
  readonly size: number;
}

/** One LZ4 frame. The library's own frame decoder has no limit and accepts a frame cut between blocks. */
export const lz4: Codec = { compress: (bytes) => lz4Library().compressFrameSync(bytes), decompress };

export function hasLinkedBlocks(frame: Buffer): boolean {
  return (frame.readUInt8(FLAGS_AT) & Flag.independentBlocks) === 0;
}

function decompress(frame: Buffer, maxBytes: number): Buffer {
  const input = viewOf(frame);
  const { flags, maxBlockBytes, contentSize, size: headerSize } = readHeader(input);
  if (contentSize !== undefined && contentSize > maxBytes) throw new DecompressionLimitError(maxBytes);

  const output = new Output(maxBytes);
  let at = headerSize;
  for (let word; (word = readUint32(input, at)) !== END_MARK;) {
    if (word === STORED_BLOCK) throw damaged('has an empty stored block, which Java takes for its end');
    const start = at + 4;
    at = start + (word & ~STORED_BLOCK);
    if (at > frame.length) throw damaged('is cut short');
    if (at - start > maxBlockBytes) throw damaged('has a block larger than it allows');

    const block = frame.subarray(start, at);
    const room = Math.min(maxBlockBytes, maxBytes - output.size);
    const isStored = word >= STORED_BLOCK;
    const fits = isStored ? block.length <= room : decodeBlock(block, output, room, !(flags & Flag.independentBlocks));
    if (!fits) {
      const isAtLimit = output.size + room === maxBytes;
      throw isAtLimit ? new DecompressionLimitError(maxBytes) : damaged('has a block larger than it allows');
    }
    if (isStored) output.append(block);

    if (flags & Flag.blockChecksums) {
      if (readUint32(input, at) !== xxhash32(input, start, at)) throw damaged('fails a block checksum');
      at += 4;
    }
  }
  at += 4;

  if (flags & Flag.contentChecksum) {
    if (readUint32(input, at) !== xxhash32(viewOf(output.bytes), 0, output.size))
      throw damaged('fails its content checksum');
    at += 4;
  }
  if (contentSize !== undefined && contentSize !== output.size) throw damaged('is not as long as it says');
  if (at !== frame.length) throw damaged('is followed by other bytes');
  return output.bytes;
}

function readHeader(input: DataView): FrameHeader {
  if (readUint32(input, 0) !== FRAME_MAGIC) throw damaged('does not start with its magic number');
  const flags = readUint32(input, FLAGS_AT) & 0xff;
  const maxBlockBytes = MAX_BLOCK_BYTES_BY_CODE.get(input.getUint8(BLOCK_SIZE_AT));
  if ((flags & FIXED_FLAGS.mask) !== FIXED_FLAGS.value || !maxBlockBytes) throw damaged('has unsupported flags');

  const hasContentSize = (flags & Flag.contentSize) !== 0;
  const checksumAt = CONTENT_SIZE_AT + (hasContentSize ? 8 : 0);
  const checksum = readUint32(input, checksumAt) & 0xff;
  if (checksum !== ((xxhash32(input, FLAGS_AT, checksumAt) >>> 8) & 0xff)) throw damaged('fails its header checksum');

  // As in the reference decoder, a content size of 0 means that it is unknown.
  const contentSize = (hasContentSize && Number(input.getBigUint64(CONTENT_SIZE_AT, true))) || undefined;
  return { flags, maxBlockBytes, contentSize, size: checksumAt + 1 };
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function readUint32(input: DataView, at: number): number {
  if (at + 4 > input.byteLength) throw damaged('is cut short');
  return input.getUint32(at, true);
}

function damaged(problem: string): CorruptRecordsError {
  return new CorruptRecordsError(`The LZ4 frame ${problem}.`);
}
