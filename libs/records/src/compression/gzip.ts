import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import { lazyRequire } from '../lazy-require.ts';
import type { Codec } from './codec.ts';

const zlib = lazyRequire<typeof import('node:zlib')>('node:zlib');

const HEADER_AND_TRAILER_BYTES = 18;
const MIN_CHUNK_BYTES = 64;
const MAX_CHUNK_BYTES = 1024 * 1024;

export const gzip: Codec = { compress: (bytes) => zlib().gzipSync(bytes), decompress, lendsOutput: false };

function decompress(bytes: Buffer, maxBytes: number): Buffer {
  if (bytes.length < HEADER_AND_TRAILER_BYTES) throw new CorruptRecordsError('The gzip stream is cut short.');

  let output: Buffer;
  try {
    const maxOutputLength = Math.max(maxBytes, 1); // zlib takes no limit of 0.
    output = zlib().gunzipSync(bytes, { maxOutputLength, chunkSize: chunkSizeFor(bytes, maxBytes) });
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code === 'ERR_BUFFER_TOO_LARGE') throw new DecompressionLimitError(maxBytes);
    throw new CorruptRecordsError(`The gzip stream is damaged: ${message}.`, { cause });
  }
  if (output.length > maxBytes) throw new DecompressionLimitError(maxBytes);
  return output;
}

/**
 * The trailer states the output's size, so one chunk can take it all; a chunk that fills to its last
 * byte would make zlib allocate another. The bounds keep a false trailer cheap.
 */
function chunkSizeFor(bytes: Buffer, maxBytes: number): number {
  const expectedBytes = Math.max(bytes.readUInt32LE(bytes.length - 4), bytes.length);
  return Math.max(Math.min(expectedBytes, maxBytes, MAX_CHUNK_BYTES) + 1, MIN_CHUNK_BYTES);
}
