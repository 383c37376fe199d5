export interface Codec {
  compress(bytes: Buffer): Buffer;
  /**
   * The result may be a view of reused memory, valid only until a codec is next used.
   * Throws `DecompressionLimitError` or `CorruptRecordsError`.
   */
  decompress(bytes: Buffer, maxBytes: number): Buffer;
}
