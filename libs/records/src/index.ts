export { Batch, batchesIn } from './batch.ts';
export { BATCH_HEADER_BYTES, NO_PRODUCER_ID, NO_TIMESTAMP, type Compression } from './batch-layout.ts';
export { buildBatch, emptyBatch, type BuildOptions, type NewRecord } from './build-batch.ts';
export { checkBatch, type BatchFault, type BatchRules } from './check-batch.ts';
export { compress, decompress } from './compression/codecs.ts';
export { crc32c } from './crc32c.ts';
export { CorruptRecordsError, DecompressionLimitError } from './errors.ts';
export { readRecords, type LogRecord, type RecordHeader } from './read-records.ts';
export { filterBatch, recompress, type FilterOptions } from './rewrite-batch.ts';
