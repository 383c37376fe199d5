export interface Codec {
  compress(bytes: Buffer): Buffer;
  /** Throws `DecompressionLimitError` or `CorruptRecordsError`. */
  decompress(bytes: Buffer, maxBytes: number): Buffer;
  /** Whether the next call of any codec may overwrite what `decompress` returned. */
  readonly lendsOutput: boolean;
}
