import type { Compression } from '../batch-layout.ts';
import type { Codec } from './codec.ts';
import { gzip } from './gzip.ts';
import { lz4 } from './lz4.ts';
import { snappy } from './snappy.ts';
import { zstd } from './zstd.ts';

const none: Codec = { compress: (bytes) => bytes, decompress: (bytes) => bytes };
const CODECS: Record<Compression, Codec> = { none, gzip, snappy, lz4, zstd };

/** Holds whatever limit a caller gives: the decoders address their memory with 32 bits. */
const MAX_DECOMPRESSED_BYTES = 2 ** 29;

export function compress(compression: Compression, bytes: Buffer): Buffer {
  return CODECS[compression].compress(bytes);
}

/**
 * Throws `DecompressionLimitError` rather than make more than `maxBytes`, and `CorruptRecordsError`
 * for damage. Bytes that are not compressed come back as they are, whatever their size.
 */
export function decompress(compression: Compression, bytes: Buffer, maxBytes: number): Buffer {
  const output = decompressBorrowed(compression, bytes, maxBytes);
  return compression === 'none' ? output : Buffer.from(output);
}

/** Like `decompress` without the copy: the result is valid only until a codec is next used. */
export function decompressBorrowed(compression: Compression, bytes: Buffer, maxBytes: number): Buffer {
  return CODECS[compression].decompress(bytes, Math.min(maxBytes, MAX_DECOMPRESSED_BYTES));
}
