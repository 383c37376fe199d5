import { CorruptRecordsError } from '../errors.ts';
import { copyLiterals, copyMatch } from './output.ts';

/** What `decodeBlock` returns when the block does not fit. */
export const NO_ROOM = -1;

const MIN_MATCH_BYTES = 4;
/** A size of 15 in a token goes on in the bytes that follow, for as long as they are 255. */
const LONG_SIZE = 15;
/** A match's distance, then at least the last token and the five literals that must end a block. */
const MIN_BYTES_FROM_MATCH = 8;

/**
 * Decodes the block at `from` into `output` at `to`, and returns where the output then ends.
 * Matches may reach back as far as `windowStart`.
 *
 *     block    = sequence* token literals
 *     sequence = token literals distance:uint16
 */
export function decodeBlock(
  input: DataView,
  from: number,
  inputEnd: number,
  output: DataView,
  to: number,
  outputEnd: number,
  windowStart: number,
): number {
  while (from < inputEnd) {
    const token = input.getUint8(from++);

    let literalSize = token >> 4;
    if (literalSize === LONG_SIZE) {
      for (let more = 255; more === 255 && from < inputEnd; literalSize += more) more = input.getUint8(from++);
    }
    if (literalSize > inputEnd - from) break;
    if (literalSize > outputEnd - to) return NO_ROOM;
    copyLiterals(input, from, inputEnd, output, to, literalSize);
    from += literalSize;
    to += literalSize;
    if (inputEnd - from < MIN_BYTES_FROM_MATCH) {
      if (from === inputEnd) return to;
      break;
    }

    const distance = input.getUint16(from, true);
    from += 2;
    let matchSize = token & 0x0f;
    if (matchSize === LONG_SIZE) {
      for (let more = 255; more === 255 && from < inputEnd; matchSize += more) more = input.getUint8(from++);
    }
    matchSize += MIN_MATCH_BYTES;
    if (distance === 0 || distance > to - windowStart) break;
    if (matchSize > outputEnd - to) return NO_ROOM;
    copyMatch(output, to, distance, matchSize);
    to += matchSize;
  }
  throw new CorruptRecordsError('An LZ4 block is damaged.');
}
