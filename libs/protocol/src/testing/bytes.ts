import { inMemory, type Chunk } from '../codec/writer.ts';
import { SIZE_PREFIX_BYTES } from '../frames.ts';

/** Reads hexadecimal bytes, ignoring white space and comments that start with #. */
export function hex(text: string): Buffer {
  return Buffer.from(text.replaceAll(/#.*|\s/g, ''), 'hex');
}

export function joined(chunks: Chunk[]): Buffer {
  return Buffer.concat(inMemory(chunks));
}

/** What a decoder takes: the frame without its size prefix. */
export function unframed(chunks: Chunk[]): Buffer {
  return joined(chunks).subarray(SIZE_PREFIX_BYTES);
}
