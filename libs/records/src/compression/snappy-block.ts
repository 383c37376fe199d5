import { CorruptRecordsError } from '../errors.ts';
import { copyLiterals, copyMatch } from './output.ts';

/** The low two bits of a tag say what follows it. */
const Element = { literals: 0, nearMatch: 1, match: 2, farMatch: 3 } as const;
/** A literal tag above this gives the number of bytes that hold the size, not the size. */
const MAX_INLINE_LITERAL_BYTES = 60;

/** Decodes the elements from `from` to `inputEnd`, which must fill `output` from `start` to `outputEnd` exactly. */
export function decodeElements(
  input: DataView,
  from: number,
  inputEnd: number,
  output: DataView,
  start: number,
  outputEnd: number,
): void {
  let to = start;
  while (from < inputEnd) {
    const tag = input.getUint8(from++);
    const element = tag & 0x03;
    let size = (tag >> 2) + 1;

    if (element === Element.literals) {
      if (size > MAX_INLINE_LITERAL_BYTES) {
        const sizeBytes = size - MAX_INLINE_LITERAL_BYTES;
        if (sizeBytes > inputEnd - from) throwDamaged();
        size = readUintLE(input, from, sizeBytes) + 1;
        from += sizeBytes;
      }
      if (size > inputEnd - from || size > outputEnd - to) throwDamaged();
      copyLiterals(input, from, inputEnd, output, to, size);
      from += size;
    } else {
      const distanceBytes = element === Element.farMatch ? 4 : element;
      if (distanceBytes > inputEnd - from) throwDamaged();
      let distance: number;
      if (element === Element.nearMatch) {
        size = ((tag >> 2) & 0x07) + 4;
        distance = ((tag >> 5) << 8) | input.getUint8(from);
      } else {
        distance = element === Element.match ? input.getUint16(from, true) : input.getInt32(from, true);
      }
      from += distanceBytes;
      if (distance <= 0 || distance > to - start || size > outputEnd - to) throwDamaged();
      copyMatch(output, to, distance, size);
    }
    to += size;
  }
  if (to !== outputEnd) throwDamaged();
}

function readUintLE(input: DataView, at: number, size: number): number {
  let value = 0;
  for (let index = size - 1; index >= 0; index--) value = value * 256 + input.getUint8(at + index);
  return value;
}

function throwDamaged(): never {
  throw new CorruptRecordsError('A snappy block is damaged.');
}
