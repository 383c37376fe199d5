import { ErrorCode, NO_UUID, type OffsetCommitRequest } from '@millrace/protocol';
import type { MetadataImage } from '../../controller/metadata-image.ts';
import { answer, wakeBy, write, type Now, type Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import { MAX_GROUP_ID_LENGTH } from '../state/group.ts';
import { renewSession } from '../state/member.ts';
import { NO_TIMESTAMP, type CommittedOffset, type OffsetCommitRecord } from '../state/records.ts';
import { checkExpiryLater } from './expiry.ts';
import { afterWrite, judgePartitions, type TopicResults } from './partition-results.ts';

export function commitOffsets(
  shard: GroupShard,
  request: OffsetCommitRequest,
  reply: Reply<TopicResults>,
  now: Now,
): Effects {
  const { metadata, settings, counters } = shard.context;
  const { groupId } = request;
  const committerError = admitCommitter(shard, request, now);
  if (committerError !== ErrorCode.None) return [answer(reply, commitRefusal(metadata, request, committerError))];

  const ownRetention = ownRetentionOf(request, now);
  const commits: OffsetCommitRecord[] = [];
  const results = judgePartitions(metadata, request.topics, (topic, item) => {
    const value = {
      offset: item.committedOffset,
      leaderEpoch: item.committedLeaderEpoch,
      metadata: item.committedMetadata ?? '',
      commitTimestamp: item.commitTimestamp === NO_TIMESTAMP ? now.epochMs : item.commitTimestamp,
      expireTimestamp: NO_TIMESTAMP,
      topicId: topic.id,
      ...ownRetention,
    };
    if (value.metadata.length > settings['offset.metadata.max.bytes']) return ErrorCode.OffsetMetadataTooLarge;
    commits.push({ kind: 'offset', groupId, topic: topic.name, partition: item.partitionIndex, value });
    return ErrorCode.None;
  });

  for (const commit of commits) shard.commitsInFlight.set(commit);
  return [
    write(commits, (errorCode, later) => {
      for (const commit of commits) {
        if (shard.commitsInFlight.get(commit) === commit) shard.commitsInFlight.delete(commit);
      }
      if (errorCode === ErrorCode.None) {
        counters.committedOffsets += commits.length;
        return [answer(reply, results), ...checkExpiryLater(shard, later)];
      }
      const failure = errorCode === ErrorCode.MessageTooLarge ? ErrorCode.InvalidCommitOffsetSize : errorCode;
      // These commits may be all that kept an empty group from being dropped.
      return [answer(reply, afterWrite(results, failure)), wakeBy(groupId, later.monotonicMs)];
    }),
  ];
}

export function commitRefusal(
  metadata: MetadataImage,
  { topics }: OffsetCommitRequest,
  errorCode: ErrorCode,
): TopicResults {
  return judgePartitions(metadata, topics, () => errorCode);
}

/** Versions 2 to 4 may name a retention. The record that holds it lacks two fields, and a replay must give the same. */
function ownRetentionOf({ retentionTimeMs }: OffsetCommitRequest, now: Now): Partial<CommittedOffset> | undefined {
  if (retentionTimeMs === -1) return undefined;
  const expireTimestamp = Math.min(now.epochMs + Math.max(retentionTimeMs, 0), Number.MAX_SAFE_INTEGER);
  return { expireTimestamp, leaderEpoch: -1, topicId: NO_UUID };
}

/** A member's commit counts as a heartbeat. */
function admitCommitter(shard: GroupShard, request: OffsetCommitRequest, now: Now): ErrorCode {
  if (request.groupId.length > MAX_GROUP_ID_LENGTH) return ErrorCode.InvalidGroupId;
  const generationId = request.generationIdOrMemberEpoch;
  const group = shard.find(request.groupId);
  // Without a generation come administrators, and consumers that assign their own partitions.
  if (generationId < 0 && (!group || group.state === 'Empty')) return ErrorCode.None;
  if (!group) return ErrorCode.IllegalGeneration;

  const member = group.identifyInGeneration(request, generationId);
  if (typeof member === 'number') return member;
  if (group.state === 'CompletingRebalance') return ErrorCode.RebalanceInProgress;
  renewSession(member, now.monotonicMs);
  return ErrorCode.None;
}
