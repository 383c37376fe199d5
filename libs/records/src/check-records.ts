import { invalid, type BatchFault, type BatchRules } from './batch-fault.ts';
import { Attribute, FieldAt, NO_TIMESTAMP } from './batch-layout.ts';
import { Batch } from './batch.ts';
import { CorruptRecordsError } from './errors.ts';
import { readInt32, readInt64 } from './integers.ts';
import { RecordCursor } from './record-cursor.ts';

/** About 140,000 years. Within it, the difference between any two timestamps is an exact number. */
const TIMESTAMP_LIMIT_MS = 2 ** 52;

/** Checks a batch's uncompressed `records`, which begin at `start`, and repairs its max timestamp if they pass. */
export function checkRecords(
  batchBytes: Buffer,
  records: Buffer,
  start: number,
  rules: BatchRules,
): BatchFault | undefined {
  const recordCount = readInt32(batchBytes, FieldAt.recordCount);
  const baseTimestamp = readInt64(batchBytes, FieldAt.baseTimestamp);
  const { requireKeys, logAppendTime } = rules;
  const earliestAllowed = Math.max(rules.minTimestamp, -TIMESTAMP_LIMIT_MS);
  const latestAllowed = Math.min(rules.maxTimestamp, TIMESTAMP_LIMIT_MS);
  if (!logAppendTime && Math.abs(baseTimestamp) > TIMESTAMP_LIMIT_MS) {
    return badTimestamp(baseTimestamp, earliestAllowed, latestAllowed, 0);
  }

  const cursor = new RecordCursor(records, start);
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

  const needsRepair =
    readInt64(batchBytes, FieldAt.maxTimestamp) !== maxTimestamp ||
    batchBytes[FieldAt.flags]! & Attribute.logAppendTime;
  if (needsRepair && !logAppendTime) new Batch(batchBytes).setMaxTimestamp(maxTimestamp);
  return undefined;
}

function invalidRecord(message: string, recordIndex: number): BatchFault {
  return { kind: 'invalid', message, recordIndex };
}

function badTimestamp(timestamp: number, earliest: number, latest: number, recordIndex: number): BatchFault {
  const message = `The timestamp ${timestamp} is outside the allowed range [${earliest}, ${latest}].`;
  return { kind: 'bad-timestamp', message, recordIndex };
}
