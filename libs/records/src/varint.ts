import { CorruptRecordsError } from './errors.ts';

// Reading a zigzag varint and stepping over it are separate, so that callers keep their position in a local.
// Past the end of the bytes these functions read zeros: callers compare their position with the end.

const MAX_VARINT_BYTES = 5;
const MAX_VARLONG_BYTES = 10;

export function varintAt(bytes: Buffer, at: number): number {
  const first = bytes[at] ?? 0;
  if (first <= 0x7f) return unzigzag(first);
  const second = bytes[at + 1] ?? 0;
  return second <= 0x7f ? unzigzag(joinBytes(first, second)) : longValueAt(bytes, at, MAX_VARINT_BYTES);
}

export function varlongAt(bytes: Buffer, at: number): number {
  return longValueAt(bytes, at, MAX_VARLONG_BYTES);
}

export function joinBytes(first: number, second: number): number {
  return (first & 0x7f) | (second << 7);
}

export function unzigzag(zigzag: number): number {
  return (zigzag >> 1) ^ -(zigzag & 1);
}

export function varintEnd(bytes: Buffer, at: number): number {
  while (bytes[at++]! > 0x7f);
  return at;
}

/** Exact up to 2^53, because the sign bit is taken off before the rest is added up. */
function longValueAt(bytes: Buffer, at: number, maxBytes: number): number {
  const end = varintEnd(bytes, at);
  if (end - at > maxBytes) throw new CorruptRecordsError(`A record has a varint of more than ${maxBytes} bytes.`);
  let magnitude = 0;
  for (let index = end - 1; index > at; index--) magnitude = magnitude * 2 ** 7 + (bytes[index]! & 0x7f);
  magnitude = magnitude * 2 ** 6 + ((bytes[at]! & 0x7f) >> 1);
  return bytes[at]! & 1 ? -1 - magnitude : magnitude;
}
