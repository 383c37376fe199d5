import { matchesCrc } from './batch-crc.ts';
import { corrupt, invalid, type BatchFault, type BatchRules } from './batch-fault.ts';
import { Attribute, BATCH_HEADER_BYTES, COMPRESSIONS, FieldAt, LOG_OVERHEAD_BYTES, MAGIC } from './batch-layout.ts';
import { Batch } from './batch.ts';
import { checkRecords } from './check-records.ts';
import { decompressBorrowed } from './compression/codecs.ts';
import { hasLinkedBlocks } from './compression/lz4.ts';
import { CorruptRecordsError, DecompressionLimitError } from './errors.ts';
import { isNegativeAt, readInt32, readInt64 } from './integers.ts';

/** The smallest entry of any message format: one empty message of magic 0. */
const MIN_ENTRY_BYTES = LOG_OVERHEAD_BYTES + 14;

/**
 * Decides whether a client may append `bytes`, which must hold exactly one batch. In a batch that
 * passes, a wrong max timestamp is repaired in place: older Sarama leaves it unset.
 */
export function checkBatch(bytes: Buffer, rules: BatchRules): BatchFault | undefined {
  // Fields are read without a `Batch`, whose getters would make a small batch a fifth slower to check.
  return checkEnvelope(bytes) ?? checkHeader(bytes, rules) ?? checkPayload(bytes, rules);
}

function checkEnvelope(bytes: Buffer): BatchFault | undefined {
  const size = LOG_OVERHEAD_BYTES + readInt32(bytes, FieldAt.length);
  const isOneBatch = size === bytes.length && size >= BATCH_HEADER_BYTES && bytes[FieldAt.magic] === MAGIC;
  if (!isOneBatch) return explainEnvelope(bytes);
  return matchesCrc(bytes, 0, size) ? undefined : corrupt('The batch does not match its CRC.');
}

/** The order of these tests is Kafka's, and decides which of its two errors a client gets. */
function explainEnvelope(bytes: Buffer): BatchFault {
  if (bytes.length < LOG_OVERHEAD_BYTES) return invalid('The records hold no whole batch.');
  const { size, magic } = new Batch(bytes);
  if (size < MIN_ENTRY_BYTES) return corrupt(`A batch cannot be as small as ${size} bytes.`);
  if (magic > MAGIC) return corrupt(`The batch has the unknown magic ${magic}.`);
  if (size > bytes.length) return invalid(`The batch is cut short: ${bytes.length} of its ${size} bytes arrived.`);
  if (magic < MAGIC) return invalid(`Only batches of magic ${MAGIC} are accepted, and this has magic ${magic}.`);
  if (size < bytes.length) return invalid('The records must hold exactly one batch.');
  return corrupt(`A batch cannot be as small as ${size} bytes.`);
}

function checkHeader(bytes: Buffer, rules: BatchRules): BatchFault | undefined {
  const flags = bytes[FieldAt.flags]!;
  const recordCount = readInt32(bytes, FieldAt.recordCount);
  if (readInt64(bytes, FieldAt.baseOffset) !== 0) return invalid('The base offset of a new batch must be 0.');
  if (recordCount <= 0) return invalid('A batch must hold at least one record.');
  if (readInt32(bytes, FieldAt.lastOffsetDelta) !== recordCount - 1) {
    return invalid("The batch's last offset does not fit its count of records.");
  }
  if (flags & Attribute.control) return invalid('Clients may not write control batches.');
  if (flags & Attribute.deleteHorizon) return invalid('Clients may not set a delete horizon.');
  if (isNegativeAt(bytes, FieldAt.baseSequence) && !isNegativeAt(bytes, FieldAt.producerId)) {
    return invalid('A batch with a producer id cannot have a negative sequence.');
  }
  // Kafka refuses this flag only where the broker sets the time. Elsewhere it is cleared.
  if (flags & Attribute.logAppendTime && rules.logAppendTime) {
    return { kind: 'bad-timestamp', message: 'Clients may not set the timestamp type to LogAppendTime.' };
  }
  return undefined;
}

function checkPayload(bytes: Buffer, rules: BatchRules): BatchFault | undefined {
  const compression = COMPRESSIONS[bytes[FieldAt.flags]! & Attribute.compression];
  if (compression === 'none') return checkRecords(bytes, bytes, BATCH_HEADER_BYTES, rules);
  if (!compression) return { kind: 'unsupported-compression', message: 'The batch has an unknown compression type.' };

  const payload = bytes.subarray(BATCH_HEADER_BYTES);
  let records: Buffer;
  try {
    records = decompressBorrowed(compression, payload, rules.maxDecompressedBytes);
  } catch (error) {
    if (error instanceof DecompressionLimitError) return { kind: 'too-large', message: error.message };
    if (error instanceof CorruptRecordsError) return corrupt(error.message);
    throw error;
  }
  // Kafka refuses these too. Once in the log, they would stop every Java consumer.
  if (compression === 'lz4' && hasLinkedBlocks(payload)) return invalid('LZ4 blocks must be independent, not linked.');
  return checkRecords(bytes, records, 0, rules);
}
