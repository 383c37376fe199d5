import { ErrorCode, type OffsetDelete, type OffsetDeleteRequest, type ResponseInput } from '@millrace/protocol';
import { retireIfBare } from '../membership/retirement.ts';
import { afterWrites, answer, writeInBatches, type Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import { offsetTombstone, type OffsetCommitRecord } from '../state/records.ts';
import { judgePartitions } from './partition-results.ts';
import { subscribedTopics } from './subscribed-topics.ts';

export type DeleteOffsetsResponse = ResponseInput<typeof OffsetDelete>;

/** A group with members gives up only the offsets of topics that none of them subscribes to (KIP-496). */
export function deleteOffsets(
  shard: GroupShard,
  { groupId, topics }: OffsetDeleteRequest,
  reply: Reply<DeleteOffsetsResponse>,
): Effects {
  const group = shard.find(groupId);
  if (!group) return [answer(reply, deleteOffsetsRefusal(ErrorCode.GroupIdNotFound))];
  if (group.state !== 'Empty' && group.protocolType !== 'consumer') {
    return [answer(reply, deleteOffsetsRefusal(ErrorCode.NonEmptyGroup))];
  }

  const subscribed = subscribedTopics(shard, group);
  const doomed = new Set<OffsetCommitRecord>();
  const results = judgePartitions(shard.context.metadata, topics, ({ name: topic }, { partitionIndex: partition }) => {
    if (subscribed === 'unknown' || subscribed.has(topic)) return ErrorCode.GroupSubscribedToTopic;
    const key = { groupId, topic, partition };
    const commit = shard.offsets.get(key) ?? shard.commitsInFlight.get(key);
    if (commit) doomed.add(commit);
    return ErrorCode.None;
  });

  return [
    writeInBatches(Array.from(doomed, offsetTombstone), (errorCode, now) => [
      ...retireIfBare(shard, groupId, now),
      afterWrites(answer(reply, errorCode === ErrorCode.None ? { topics: results } : deleteOffsetsRefusal(errorCode))),
    ]),
  ];
}

export function deleteOffsetsRefusal(errorCode: ErrorCode): DeleteOffsetsResponse {
  return { errorCode, topics: [] };
}
