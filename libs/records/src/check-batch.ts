import { BATCH_HEADER_BYTES, LOG_OVERHEAD_BYTES, MAGIC, NO_PRODUCER_ID, NO_TIMESTAMP } from './batch-layout.ts';
import { Batch } from './batch.ts';
import { decompressBorrowed } from './compression/codecs.ts';
import { hasLinkedBlocks } from './compression/lz4.ts';
import { CorruptRecordsError, DecompressionLimitError } from './errors.ts';
import { RecordCursor } from './record-cursor.ts';

export interface BatchRules {
  readonly maxDecompressedBytes: number;
  /** True for a compacted topic. */
  readonly requireKeys: boolean;
  /** The range of record timestamps to accept, both ends included. */
  readonly minTimestamp: number;
  readonly maxTimestamp: number;
  /** The broker will set the time, so the records' own timestamps do not matter. */
  readonly logAppendTime: boolean;
}

export interface BatchFault {
  readonly kind: 'corrupt' | 'invalid' | 'unsupported-compression' | 'too-large' | 'bad-timestamp';
  readonly message: string;
  readonly recordIndex?: number;
}

/** The smallest entry of any message format: one empty message of magic 0. */
const MIN_ENTRY_BYTES = LOG_OVERHEAD_BYTES + 14;

/** About 140,000 years. Within it, the difference between any two timestamps is an exact number. */
const TIMESTAMP_LIMIT_MS = 2 ** 52;

/**
 * Decides whether a client may append `bytes`, which must hold exactly one batch. In a batch that
 * passes, a wrong max timestamp is repaired in place: older Sarama leaves it unset.
 */
export function checkBatch(bytes: Buffer, rules: BatchRules): BatchFault | undefined {
  const batch = new Batch(bytes);
  return checkEnvelope(batch, bytes.length) ?? checkHeader(batch, rules) ?? checkPayload(batch, bytes, rules);
}

function checkEnvelope(batch: Batch, byteCount: number): BatchFault | undefined {
  if (byteCount < LOG_OVERHEAD_BYTES) return invalid('The records hold no whole batch.');
  const { size, magic } = batch;
  if (size < MIN_ENTRY_BYTES) return corrupt(`A batch cannot be as small as ${size} bytes.`);
  if (magic > MAGIC) return corrupt(`The batch has the unknown magic ${magic}.`);
  if (size > byteCount) return invalid(`The batch is cut short: ${byteCount} of its ${size} bytes arrived.`);
  if (magic < MAGIC) return invalid(`Only batches of magic ${MAGIC} are accepted, and this has magic ${magic}.`);
  if (size < BATCH_HEADER_BYTES) return corrupt(`A batch cannot be as small as ${size} bytes.`);
  if (size < byteCount) return invalid('The records must hold exactly one batch.');
  if (!batch.hasValidCrc) return corrupt('The batch does not match its CRC.');
  return undefined;
}

function checkHeader(batch: Batch, rules: BatchRules): BatchFault | undefined {
  const { recordCount, lastOffsetDelta } = batch;
  if (batch.baseOffset !== 0) return invalid(`The base offset must be 0, not ${batch.baseOffset}.`);
  if (recordCount <= 0) return invalid(`A batch must hold records, and this one counts ${recordCount}.`);
  if (recordCount !== lastOffsetDelta + 1) {
    return invalid(`The last offset delta ${lastOffsetDelta} does not fit a count of ${recordCount} records.`);
  }
  if (batch.isControl) return invalid('Clients may not write control batches.');
  if (batch.deleteHorizonMs !== undefined) return invalid('Clients may not set a delete horizon.');
  if (batch.baseSequence < 0 && batch.producerId > NO_PRODUCER_ID) {
    return invalid(`Producer ${batch.producerId} sent the negative sequence ${batch.baseSequence}.`);
  }
  // Kafka refuses this flag only where the broker sets the time. Elsewhere it is cleared.
  if (rules.logAppendTime && batch.hasLogAppendTime) {
    return { kind: 'bad-timestamp', message: 'Clients may not set the timestamp type to LogAppendTime.' };
  }
  if (!batch.hasKnownCompression) {
    return { kind: 'unsupported-compression', message: 'The batch has an unknown compression type.' };
  }
  return undefined;
}

function checkPayload(batch: Batch, bytes: Buffer, rules: BatchRules): BatchFault | undefined {
  const { compression } = batch;
  if (compression === 'none') return checkRecords(batch, new RecordCursor(bytes, BATCH_HEADER_BYTES), rules);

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
  return checkRecords(batch, new RecordCursor(records, 0), rules);
}

function checkRecords(batch: Batch, cursor: RecordCursor, rules: BatchRules): BatchFault | undefined {
  const { recordCount, baseTimestamp } = batch;
  const { requireKeys, logAppendTime } = rules;
  const earliestAllowed = Math.max(rules.minTimestamp, -TIMESTAMP_LIMIT_MS);
  const latestAllowed = Math.min(rules.maxTimestamp, TIMESTAMP_LIMIT_MS);
  if (!logAppendTime && Math.abs(baseTimestamp) > TIMESTAMP_LIMIT_MS) {
    return badTimestamp(baseTimestamp, earliestAllowed, latestAllowed, 0);
  }

  let maxTimestamp = NO_TIMESTAMP;
  let index = 0;
  try {
    for (; index < recordCount; index++) {
      cursor.next();
      if (cursor.offsetDelta !== index) return invalidRecord('Offset deltas must count up from 0.', index);
      if (requireKeys && !cursor.hasKey) return invalidRecord('A compacted topic takes only records with keys.', index);

      const timestamp = baseTimestamp + cursor.timestampDelta;
      if (timestamp > maxTimestamp) maxTimestamp = timestamp;
      if ((timestamp < earliestAllowed || timestamp > latestAllowed) && timestamp !== NO_TIMESTAMP && !logAppendTime) {
        return badTimestamp(timestamp, earliestAllowed, latestAllowed, index);
      }
    }
  } catch (error) {
    if (error instanceof CorruptRecordsError) return invalidRecord(error.message, index);
    throw error;
  }
  if (!cursor.isAtEnd) return invalid(`Bytes remain after the batch's ${recordCount} records.`);

  const needsRepair = batch.maxTimestamp !== maxTimestamp || batch.hasLogAppendTime;
  if (needsRepair && !logAppendTime) batch.setMaxTimestamp(maxTimestamp);
  return undefined;
}

function corrupt(message: string): BatchFault {
  return { kind: 'corrupt', message };
}

function invalid(message: string): BatchFault {
  return { kind: 'invalid', message };
}

function invalidRecord(message: string, recordIndex: number): BatchFault {
  return { kind: 'invalid', message, recordIndex };
}

function badTimestamp(timestamp: number, earliest: number, latest: number, recordIndex: number): BatchFault {
  const message = `The timestamp ${timestamp} is outside the allowed range [${earliest}, ${latest}].`;
  return { kind: 'bad-timestamp', message, recordIndex };
}
