import { CorruptRecordsError } from '../errors.ts';

/** Consumers decode as a stream, where libzstd allows no more. Decoding in one call ignores the window. */
const MAX_WINDOW_BYTES = 2 ** 27;

// The layout is that of RFC 8878.
const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const Flag = { checksum: 0x04, singleSegment: 0x20 } as const;
const DICTIONARY_ID_BYTES = [0, 1, 2, 4];
const BLOCK_HEADER_BYTES = 3;
const RUN_LENGTH_BLOCK = 1;

/** Throws if a frame needs too large a window. libzstd must have accepted the stream, so that its frames are whole. */
export function checkWindows(stream: Buffer): void {
  for (let at = 0; at < stream.length;) {
    const magic = stream.readUInt32LE(at);
    if (magic === FRAME_MAGIC) at = checkFrame(stream, at + 4);
    else if ((magic & ~0xf) === SKIPPABLE_MAGIC) at += 8 + stream.readUInt32LE(at + 4);
    else throw new CorruptRecordsError('The zstd stream has a frame of an obsolete format.');
  }
}

/** Returns where the frame ends. */
function checkFrame(stream: Buffer, flagsAt: number): number {
  const flags = stream[flagsAt]!;
  const isSingleSegment = (flags & Flag.singleSegment) !== 0;
  const sizeAt = flagsAt + (isSingleSegment ? 1 : 2) + DICTIONARY_ID_BYTES[flags & 3]!;
  const sizeBytes = [Number(isSingleSegment), 2, 4, 8][flags >> 6]!;
  // A single segment's window is its content, which has been decoded and so fits 32 bits.
  const windowBytes = isSingleSegment
    ? stream.readUIntLE(sizeAt, Math.min(sizeBytes, 4))
    : windowOf(stream[flagsAt + 1]!);
  if (windowBytes > MAX_WINDOW_BYTES) {
    throw new CorruptRecordsError(`The zstd stream needs a window of more than ${MAX_WINDOW_BYTES} bytes.`);
  }
  return endOfBlocks(stream, sizeAt + sizeBytes) + (flags & Flag.checksum ? 4 : 0);
}

function windowOf(descriptor: number): number {
  return 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
}

function endOfBlocks(stream: Buffer, start: number): number {
  for (let at = start; ;) {
    const header = stream.readUIntLE(at, BLOCK_HEADER_BYTES);
    const [isLast, type, size] = [header & 1, (header >> 1) & 3, header >> 3];
    at += BLOCK_HEADER_BYTES + (type === RUN_LENGTH_BLOCK ? 1 : size);
    if (isLast) return at;
  }
}
