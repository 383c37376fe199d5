import { CorruptRecordsError, DecompressionLimitError } from '../errors.ts';
import type { Codec } from './codec.ts';
import { checkWindows } from './zstd-frames.ts';
import { callLibzstd } from './zstd-wasm.ts';

/** Kafka's default. */
const LEVEL = 3;
const OUTPUT_TOO_SMALL = -70;
const MIN_CAPACITY_BYTES = 2 * 1024 * 1024;
const GROWTH = 4;

export const zstd: Codec = { compress, decompress };

function compress(bytes: Buffer): Buffer {
  const capacity = bytes.length + (bytes.length >> 8) + 64; // At least ZSTD_COMPRESSBOUND.
  const outcome = callLibzstd(bytes, capacity, (libzstd, input, output) =>
    libzstd._ZSTD_compress(output, capacity, input, bytes.length, LEVEL),
  );
  if (typeof outcome === 'number') throw new Error(`zstd failed to compress, with error ${-outcome}.`);
  return Buffer.from(outcome);
}

/** Frames need not declare their size, and may lie about it, so the output grows only when it proves too small. */
function decompress(bytes: Buffer, maxBytes: number): Buffer {
  if (bytes.length === 0) throw new CorruptRecordsError('The zstd stream is empty.');

  for (let wanted = Math.max(bytes.length * GROWTH, MIN_CAPACITY_BYTES); ; wanted *= GROWTH) {
    const capacity = Math.min(wanted, maxBytes);
    const outcome = callLibzstd(bytes, capacity, (libzstd, input, output) =>
      libzstd._ZSTD_decompress(output, capacity, input, bytes.length),
    );
    if (typeof outcome !== 'number') {
      checkWindows(bytes);
      return outcome;
    }
    if (outcome !== OUTPUT_TOO_SMALL) throw new CorruptRecordsError(`The zstd stream is damaged (error ${-outcome}).`);
    if (capacity === maxBytes) throw new DecompressionLimitError(maxBytes);
  }
}
