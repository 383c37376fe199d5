import { NO_EPOCH, type EpochEnd, type PartitionLog } from '@millrace/log';
import { ErrorCode, errorName, type FetchResponse } from '@millrace/protocol';
import { Batch, batchesIn } from '@millrace/records';
import type { Logger } from '@millrace/service';
import type { Partition } from './partition.ts';

type Answer = FetchResponse['responses'][number]['partitions'][number];

export interface Following {
  readonly logger: Logger;
  /** False once the partition has another leader epoch, after which this answer means nothing. */
  readonly isCurrent: () => boolean;
  /** Has the next fetch tell the leader where the log now starts and ends. */
  readonly markChanged: () => void;
}

/** One side has newer metadata. The other starts afresh when it has caught up, so there is nothing to retry. */
const METADATA_ERRORS = new Set<ErrorCode>([
  ErrorCode.UnknownTopicId,
  ErrorCode.UnknownTopicOrPartition,
  ErrorCode.NotLeaderOrFollower,
  ErrorCode.UnknownLeaderEpoch,
  ErrorCode.FencedLeaderEpoch,
]);

/** Acts on a leader's answer for one partition. Gives a promise when the log's end moves: it resolves when that is durable. */
export function copyFromLeader(partition: Partition, answer: Answer, following: Following): Promise<void> | undefined {
  const { log } = partition;
  const { errorCode, divergingEpoch, records, logStartOffset } = answer;
  if (METADATA_ERRORS.has(errorCode)) return undefined;
  if (errorCode === ErrorCode.OffsetOutOfRange) return restart(log, logStartOffset, following);
  if (errorCode !== ErrorCode.None) return Promise.reject(new Error(`The leader answered ${errorName(errorCode)}.`));
  if (divergingEpoch.epoch !== NO_EPOCH) return truncate(partition, divergingEpoch, following);
  if (records?.length) return append(partition, records, answer, following);
  followLimits(partition, answer, following);
  return undefined;
}

async function append(partition: Partition, records: Buffer, answer: Answer, following: Following): Promise<void> {
  const { log } = partition;
  const { baseOffset } = new Batch(records);
  // The leader's log may start inside a batch, and only whole batches can be copied. The next fetch will not wait.
  const startsEarlier = baseOffset < log.endOffset;
  const batches = [...batchesIn(startsEarlier ? Buffer.from(records) : records)];
  if (startsEarlier) await restart(log, baseOffset, following);
  if (!following.isCurrent()) return;
  batches.reduce(requireIntact, log.endOffset);
  await log.appendCopies(batches);
  if (following.isCurrent()) followLimits(partition, answer, following);
}

function requireIntact(endOffset: number, batch: Batch): number {
  if (batch.baseOffset < endOffset || !batch.hasValidCrc)
    throw new Error(`The leader's batch after ${endOffset} is corrupt.`);
  return batch.nextOffset;
}

function followLimits(
  partition: Partition,
  { highWatermark, logStartOffset }: Answer,
  { markChanged }: Following,
): void {
  const { log } = partition;
  partition.advanceHighWatermark(highWatermark);
  // After a failed checkpoint the log is still marked as changed, so the next one records its start.
  if (Math.min(logStartOffset, log.highWatermark) > log.startOffset)
    log.deleteBefore(logStartOffset).then(markChanged, markChanged);
}

/** Each round takes back at least one epoch, and the next fetch shows whether the logs agree now (KIP-279). */
async function truncate({ log, isEligible }: Partition, leaderEnd: EpochEnd, { logger }: Following): Promise<void> {
  const { epochs } = log.contents;
  // The leader may have lost what consumers have seen, and this replica may succeed it before copying its gap.
  if (isEligible) log.setLostOffsets(log.seenEndOffset);
  const ownEnd = epochs.endOf(leaderEnd.epoch, { epoch: epochs.latest, endOffset: log.endOffset });
  const offset = Math.min(leaderEnd.endOffset, ownEnd.endOffset);
  logger.info({ ...log.id, from: log.endOffset, to: offset }, 'Truncating what the leader does not have');
  await log.truncateTo(offset);
}

async function restart(log: PartitionLog, offset: number, { logger }: Following): Promise<void> {
  logger.info({ ...log.id, from: log.endOffset, to: offset }, "Starting again where the leader's log does");
  await log.restartAt(offset);
}
