import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';
import { Output } from './output.ts';

const zlib = lazyRequire<typeof import('node:zlib')>('node:zlib');

const Z_FINISH = 4;
const MIN_ROOM_BYTES = 64 * 1024;

/**
 * The native half of a zlib stream, which `gunzipSync` drives in the same way. That function builds
 * a stream and an output buffer on every call, which is slower and leaves garbage of the batch's size.
 */
interface Inflater {
  readonly _handle: {
    onerror(message: string): void;
    reset(): void;
    writeSync(flush: number, input: Buffer, from: number, size: number, output: Buffer, to: number, room: number): void;
  };
  /** What the last write left over. */
  readonly _writeState: [room: number, unreadBytes: number];
}

let inflater: Inflater | undefined;
let failure: string | undefined;

export const gzip: Codec = { compress: (bytes) => zlib().gzipSync(bytes), decompress };

function decompress(bytes: Buffer, maxBytes: number): Buffer {
  const { _handle: handle, _writeState: leftOver } = (inflater ??= createInflater());
  handle.reset();
  failure = undefined;

  // One byte more than the limit tells output that ends there from output that goes on.
  const maxEnd = maxBytes + 1;
  const output = new Output(maxEnd);
  let unreadBytes = bytes.length;
  for (;;) {
    const outputEnd = Math.min(Math.max(2 * output.size, MIN_ROOM_BYTES), maxEnd);
    const from = bytes.length - unreadBytes;
    handle.writeSync(
      Z_FINISH,
      bytes,
      from,
      unreadBytes,
      output.memoryUpTo(outputEnd),
      output.size,
      outputEnd - output.size,
    );
    if (failure !== undefined) throw new CorruptRecordsError(`The gzip stream is damaged: ${String(failure)}.`);

    output.size = outputEnd - leftOver[0];
    unreadBytes = leftOver[1];
    if (output.size > maxBytes) throw new DecompressionLimitError(maxBytes);
    if (output.size < outputEnd) return output.bytes;
  }
}

function createInflater(): Inflater {
  const stream = zlib().createGunzip() as unknown as Inflater;
  stream._handle.onerror = (message) => (failure = message);
  return stream;
}
