import { CorruptRecordsError } from '../errors.ts';
import type { Output } from './output.ts';

// The library's decoder returns a new buffer for each block, and collecting those cost more than the decoding did.

/** No block decodes to more than this many times its size. */
const MAX_GROWTH = 255;
/** Copies move whole words, so they read and write up to this far past their end. */
const OVERRUN_BYTES = 8;
const NO_ROOM = -1;
const DAMAGED = -2;

/** Returns false if the block decodes to more than `maxBytes`. A linked block's matches may reach into earlier output. */
export function decodeBlock(block: Buffer, output: Output, maxBytes: number, isLinked: boolean): boolean {
  // With the input in the same memory as the output, the loop needs one view, and neither can overrun it.
  const outputEnd = output.size + Math.min(maxBytes, block.length * MAX_GROWTH);
  const inputAt = outputEnd + OVERRUN_BYTES;
  const inputEnd = inputAt + block.length;
  const memory = output.memoryUpTo(inputEnd + OVERRUN_BYTES);
  memory.set(block, inputAt);

  const view = new DataView(memory.buffer, memory.byteOffset, memory.length);
  const end = decodeSequences(view, inputAt, inputEnd, output.size, outputEnd, isLinked ? 0 : output.size);
  if (end === DAMAGED) throw new CorruptRecordsError('An LZ4 block is damaged.');
  if (end !== NO_ROOM) output.size = end;
  return end !== NO_ROOM;
}

/**
 * Returns where the output ends. Each `| 0` spares the compiler a check for overflow.
 *
 *     block = (token literals distance:uint16)* token literals
 *     token = literalSize:4 matchSize:4      a size of 15 goes on in the bytes that follow, while they are 255
 */
function decodeSequences(
  memory: DataView,
  from: number,
  inputEnd: number,
  to: number,
  outputEnd: number,
  windowStart: number,
): number {
  for (;;) {
    const token = memory.getUint8(from);
    from = (from + 1) | 0;

    let size = token >> 4;
    if (size === 15) for (let more = 255; more === 255 && from < inputEnd; size += more) more = memory.getUint8(from++);
    const literalsEnd = (from + size) | 0;
    const matchAt = (to + size) | 0;
    if (literalsEnd > inputEnd) return DAMAGED;
    if (matchAt > outputEnd) return NO_ROOM;
    do {
      memory.setInt32(to, memory.getInt32(from, true), true);
      from = (from + 4) | 0;
      to = (to + 4) | 0;
    } while (to < matchAt);
    // After a match come at least its distance, a token and the five literals that end a block.
    if (((inputEnd - literalsEnd) | 0) < 8) return literalsEnd === inputEnd ? matchAt : DAMAGED;

    const distance = memory.getUint16(literalsEnd, true);
    from = (literalsEnd + 2) | 0;
    size = token & 15;
    if (size === 15) for (let more = 255; more === 255 && from < inputEnd; size += more) more = memory.getUint8(from++);
    const matchEnd = (matchAt + size + 4) | 0;
    let source = (matchAt - distance) | 0;
    if (distance === 0 || source < windowStart) return DAMAGED;
    if (matchEnd > outputEnd) return NO_ROOM;
    to = matchAt;
    if (distance < 4) while (to < matchEnd) memory.setUint8(to++, memory.getUint8(source++));
    while (to < matchEnd) {
      memory.setInt32(to, memory.getInt32(source, true), true);
      memory.setInt32((to + 4) | 0, memory.getInt32((source + 4) | 0, true), true);
      source = (source + 8) | 0;
      to = (to + 8) | 0;
    }
    to = matchEnd;
  }
}
