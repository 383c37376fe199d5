import { CorruptRecordsError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';

export const lz4Library = lazyRequire<typeof import('lz4-napi')>('lz4-napi');

/** A block does not say how large it decodes, and the library allocates all the room that it is offered. */
const GROWTH = 8;

/** The library takes the room as a prefix of its input. Blocks are at most 4 MiB, which bounds this. */
let prefixed: Buffer = Buffer.alloc(0);

/** Returns undefined if the block decodes to more than `maxBytes`. Its matches may reach into `history`. */
export function decodeBlock(block: Buffer, maxBytes: number, history: Buffer | undefined): Buffer | undefined {
  const { uncompressSync } = lz4Library();
  if (prefixed.length < 4 + block.length) prefixed = Buffer.allocUnsafeSlow(4 + 2 * block.length);
  prefixed.set(block, 4);
  const input = prefixed.subarray(0, 4 + block.length);

  for (let room = block.length * GROWTH; ; room *= GROWTH) {
    input.writeUInt32LE(Math.min(room, maxBytes));
    try {
      return uncompressSync(input, history);
    } catch (cause) {
      const needsRoom = cause instanceof Error && cause.message.includes('too small');
      if (!needsRoom) throw new CorruptRecordsError('An LZ4 block is damaged.', { cause });
      if (room >= maxBytes) return undefined;
    }
  }
}
