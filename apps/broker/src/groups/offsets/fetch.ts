import { ErrorCode, type OffsetFetchRequest, type OffsetFetchResponse } from '@millrace/protocol';
import type { GroupShard } from '../state/group-shard.ts';
import { ensure } from '../state/offset-table.ts';
import type { CommittedOffset } from '../state/records.ts';

/** Null asks for every committed offset. */
export type RequestedTopics = OffsetFetchRequest['topics'];
export type FetchedOffsets = Pick<OffsetFetchResponse, 'errorCode' | 'topics'>;

type FetchedPartition = FetchedOffsets['topics'][number]['partitions'][number];

/** The offsets of a deleted topic are hidden at once, without waiting for their tombstones. */
export function fetchOffsets(
  shard: GroupShard,
  groupId: string,
  requested: RequestedTopics,
  requireStable: boolean,
): FetchedOffsets {
  const topics = Array.from(requested ? distinct(requested) : committed(shard, groupId), ([topic, partitions]) => ({
    name: topic,
    partitions: Array.from(partitions, (partition) => {
      const key = { groupId, topic, partition };
      if (requireStable && shard.commitsInFlight.get(key)) return noOffset(partition, ErrorCode.UnstableOffsetCommit);
      const commit = shard.offsets.get(key);
      return commit && shard.isCurrent(commit) ? found(partition, commit.value) : noOffset(partition, ErrorCode.None);
    }),
  }));
  return { errorCode: ErrorCode.None, topics };
}

export function noOffset(partitionIndex: number, errorCode: ErrorCode): FetchedPartition {
  return { partitionIndex, committedOffset: -1n, committedLeaderEpoch: -1, metadata: '', errorCode };
}

function found(partitionIndex: number, { offset, leaderEpoch, metadata }: CommittedOffset): FetchedPartition {
  const errorCode = ErrorCode.None;
  return { partitionIndex, committedOffset: offset, committedLeaderEpoch: leaderEpoch, metadata, errorCode };
}

/** Repeating a partition must not multiply its metadata in the response. */
function distinct(requested: NonNullable<RequestedTopics>): Map<string, Set<number>> {
  const topics = new Map<string, Set<number>>();
  for (const { name, partitionIndexes } of requested) {
    const partitions = ensure(topics, name, () => new Set());
    for (const partition of partitionIndexes) partitions.add(partition);
  }
  return topics;
}

function committed(shard: GroupShard, groupId: string): Map<string, Set<number>> {
  const topics = new Map<string, Set<number>>();
  for (const commit of shard.offsets.ofGroup(groupId)) {
    if (shard.isCurrent(commit)) ensure(topics, commit.topic, () => new Set()).add(commit.partition);
  }
  return topics;
}
