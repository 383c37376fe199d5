/** The bytes are not the records, or the compressed stream, that they claim to be. */
export class CorruptRecordsError extends Error {
  override readonly name = 'CorruptRecordsError';
}

export class DecompressionLimitError extends Error {
  override readonly name = 'DecompressionLimitError';

  constructor(maxBytes: number) {
    super(`The records decompress to more than the limit of ${maxBytes} bytes.`);
  }
}
