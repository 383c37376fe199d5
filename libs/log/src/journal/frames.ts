import { crc32c } from '@millrace/records';
import type { DiskFile } from '../disk/disk.ts';

/** Where replay begins. A checkpoint records it. */
export interface JournalPosition {
  /** Random, and new at each start, so that neither an old frame nor a producer's bytes can pass for a frame. */
  readonly generation: number;
  readonly sequence: number;
}

export interface FrameHeader extends JournalPosition {
  /** All frames below this sequence were on disk when this one was written. */
  readonly syncedSequence: number;
  readonly size: number;
}

/** Frames fill whole blocks, so that writing one never touches a block that has been synced. */
export const BLOCK_BYTES = 4096;

const SIZE_AT = 4;
const GENERATION_AT = 8;
const SEQUENCE_AT = 16;
const SYNCED_SEQUENCE_AT = 24;
export const FRAME_HEADER_BYTES = 32;

export const paddedSize = (size: number): number => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;

/** Completes a frame whose entries are in place, and returns it with its padding. */
export function sealFrame(buffer: Buffer, header: FrameHeader): Buffer {
  buffer.writeUInt32BE(header.size, SIZE_AT);
  buffer.writeDoubleBE(header.generation, GENERATION_AT);
  buffer.writeDoubleBE(header.sequence, SEQUENCE_AT);
  buffer.writeDoubleBE(header.syncedSequence, SYNCED_SEQUENCE_AT);
  buffer.writeUInt32BE(crc32c(buffer.subarray(SIZE_AT, header.size)), 0);
  return buffer.subarray(0, paddedSize(header.size)).fill(0, header.size);
}

/** Undefined unless a frame of that generation seems to start at the position. */
export function readFrameHeader(file: DiskFile, position: number, generation: number): FrameHeader | undefined {
  const bytes = Buffer.allocUnsafe(FRAME_HEADER_BYTES);
  if (file.read(bytes, position) < bytes.length || bytes.readDoubleBE(GENERATION_AT) !== generation) return undefined;
  return {
    generation,
    size: bytes.readUInt32BE(SIZE_AT),
    sequence: bytes.readDoubleBE(SEQUENCE_AT),
    syncedSequence: bytes.readDoubleBE(SYNCED_SEQUENCE_AT),
  };
}

/** Undefined when the frame is torn. */
export function readFramePayload(file: DiskFile, position: number, { size }: FrameHeader): Buffer | undefined {
  const bytes = Buffer.allocUnsafe(size);
  const isWhole = size >= FRAME_HEADER_BYTES && file.read(bytes, position) === size;
  const isIntact = isWhole && bytes.readUInt32BE(0) === crc32c(bytes.subarray(SIZE_AT));
  return isIntact ? bytes.subarray(FRAME_HEADER_BYTES) : undefined;
}
