import { ErrorCode } from '@millrace/protocol';
import { retireIfBare } from '../membership/retirement.ts';
import { wakeBy, writeInBatches } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { OffsetTable } from '../state/offset-table.ts';
import { offsetTombstone, type OffsetCommitRecord } from '../state/records.ts';

/** The alarm that has `dropOffsetsOfDeletedTopics` try again. */
export const DELETED_TOPICS = Symbol('deleted topics');

const RETRY_MS = 60_000;

/** Goes by topic ids and not by the news of a deletion, so it also finishes what a crash interrupted. */
export function dropOffsetsOfDeletedTopics(shard: GroupShard): Effects {
  const { offsets, commitsInFlight } = shard;
  // A tombstone lands after the commits in flight, so where there is one, that decides.
  const stale = [
    ...staleIn(shard, offsets).filter((commit) => !commitsInFlight.get(commit)),
    ...staleIn(shard, commitsInFlight),
  ];
  if (stale.length === 0) return [];

  return [
    writeInBatches(stale.map(offsetTombstone), (errorCode, now) => {
      const groupIds = new Set(stale.map(({ groupId }) => groupId));
      const retry = errorCode === ErrorCode.None ? [] : [wakeBy(DELETED_TOPICS, now.monotonicMs + RETRY_MS)];
      return [...retry, ...[...groupIds].flatMap((groupId) => retireIfBare(shard, groupId, now))];
    }),
  ];
}

function staleIn(shard: GroupShard, table: OffsetTable): OffsetCommitRecord[] {
  return [...table.byTopicId]
    .filter(([topicId]) => !shard.context.metadata.topicsById.has(topicId))
    .flatMap(([, commits]) => [...commits].filter((commit) => !shard.isCurrent(commit)));
}
