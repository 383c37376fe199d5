import { findBatchByTime, NO_EPOCH } from '@millrace/log';
import { ErrorCode, ListOffsets, type ListOffsetsRequest } from '@millrace/protocol';
import { NO_TIMESTAMP } from '@millrace/records';
import type { BatchInspector } from '../background/batch-inspector.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { Leadership } from '../replication/leadership.ts';
import type { Partition } from '../replication/partition.ts';
import type { Partitions } from '../replication/partitions.ts';

interface Found {
  readonly errorCode?: ErrorCode;
  readonly offset?: number;
  readonly timestamp?: number;
  readonly leaderEpoch?: number;
}

const LATEST = -1;
const EARLIEST = -2;
const MAX_TIMESTAMP = -3;
const EARLIEST_LOCAL = -4;
const LATEST_TIERED = -5;

const FIRST_VERSIONS = new Map([
  [LATEST, 1],
  [EARLIEST, 1],
  [MAX_TIMESTAMP, 7],
  [EARLIEST_LOCAL, 8],
  [LATEST_TIERED, 9],
]);

const FIRST_VERSION_WITH_NOT_AVAILABLE = 5;
const NOT_FOUND: Found = {};

export const listOffsets = handle(ListOffsets, {
  maxVersion: 9,
  requires: ({ topics }) => topics.map(({ name }) => permission('describe', { topic: name })),
  async answer(request, { partitions, inspector, logger }, { version }) {
    const repeated = repeatedPartitions(request, partitions);
    const lookUp = async (leadership: Leadership | ErrorCode, timestamp: number): Promise<Found> => {
      if (typeof leadership === 'number') return { errorCode: leadership };
      if (repeated.has(leadership)) return { errorCode: ErrorCode.InvalidRequest };
      if (timestamp < 0 && version < (FIRST_VERSIONS.get(timestamp) ?? Infinity))
        return { errorCode: ErrorCode.UnsupportedVersion };
      // A new leader's high watermark may be lower than its predecessor's, and offsets must not go back (KIP-207).
      if (!leadership.isHighWatermarkCurrent && timestamp !== EARLIEST && timestamp !== EARLIEST_LOCAL) {
        return {
          errorCode:
            version < FIRST_VERSION_WITH_NOT_AVAILABLE ? ErrorCode.LeaderNotAvailable : ErrorCode.OffsetNotAvailable,
        };
      }
      try {
        return await findOffset(leadership.partition, timestamp, inspector);
      } catch (error) {
        logger.error({ error }, 'Could not search a log');
        return { errorCode: ErrorCode.KafkaStorageError };
      }
    };

    // One at a time, because each search may hold a batch in memory.
    const topics = [];
    for (const { name, partitions: wanted } of request.topics) {
      const answers = [];
      for (const { partitionIndex, currentLeaderEpoch, timestamp } of wanted) {
        answers.push({
          partitionIndex,
          ...(await lookUp(partitions.leadershipOf(name, partitionIndex, currentLeaderEpoch), timestamp)),
        });
      }
      topics.push({ name, partitions: answers });
    }
    return { topics };
  },
});

/** Kafka refuses these, which also keeps one request from unpacking the same batch a million times. */
function repeatedPartitions({ topics }: ListOffsetsRequest, partitions: Partitions): Set<Leadership> {
  const seen = new Set<Leadership>();
  const repeated = new Set<Leadership>();
  for (const { name, partitions: wanted } of topics) {
    for (const { partitionIndex } of wanted) {
      const leadership = partitions.leadershipOf(name, partitionIndex);
      if (typeof leadership !== 'number') (seen.has(leadership) ? repeated : seen).add(leadership);
    }
  }
  return repeated;
}

function findOffset(partition: Partition, timestamp: number, inspector: BatchInspector): Found | Promise<Found> {
  const { startOffset, contents } = partition.log;
  switch (timestamp) {
    case LATEST:
      return { offset: partition.highWatermark, leaderEpoch: partition.leaderEpoch };
    case EARLIEST:
    case EARLIEST_LOCAL: {
      const epoch = contents.epochs.epochAt(startOffset);
      return { offset: startOffset, leaderEpoch: epoch === NO_EPOCH ? partition.leaderEpoch : epoch };
    }
    case MAX_TIMESTAMP: {
      const largest = contents.segments.reduce((max, segment) => Math.max(max, segment.maxTimestamp), NO_TIMESTAMP);
      return largest === NO_TIMESTAMP ? NOT_FOUND : findByTime(partition, largest, inspector);
    }
    case LATEST_TIERED:
      return NOT_FOUND;
    default:
      return findByTime(partition, timestamp, inspector);
  }
}

async function findByTime(partition: Partition, timestamp: number, inspector: BatchInspector): Promise<Found> {
  const { log } = partition;
  for (let offset = log.startOffset; ;) {
    const batch = await findBatchByTime(log.contents, timestamp, offset);
    if (!batch || batch.baseOffset >= partition.highWatermark) return NOT_FOUND;
    const record = await inspector.findRecord(batch, timestamp, offset);
    if (record) return { ...record, leaderEpoch: batch.partitionLeaderEpoch };
    offset = batch.nextOffset;
  }
}
