import { ErrorCode } from '@millrace/protocol';
import { retireIfBare } from '../membership/retirement.ts';
import { note, wakeBy, writeInBatches, type Now } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import { NO_TIMESTAMP, offsetTombstone, type OffsetCommitRecord } from '../state/records.ts';
import { subscribedTopics } from './subscribed-topics.ts';

/** The alarm for `expireOffsets`. */
export const OFFSET_EXPIRY = Symbol('offset expiry');

const MINUTE_MS = 60_000;

/** Drops the offsets that have been out of use for their retention (KIP-211). The next check makes up for a failure. */
export function expireOffsets(shard: GroupShard, now: Now): Effects {
  const expired = [...shard.offsets.groupIds].flatMap((groupId) => expiredIn(shard, groupId, now));
  const nextCheck = checkExpiryLater(shard, now);
  if (expired.length === 0) return nextCheck;

  return [
    ...nextCheck,
    writeInBatches(expired.map(offsetTombstone), (errorCode, later) => [
      ...(errorCode === ErrorCode.None ? [note({ count: expired.length }, 'Committed offsets have expired')] : []),
      ...[...new Set(expired.map(({ groupId }) => groupId))].flatMap((groupId) => retireIfBare(shard, groupId, later)),
    ]),
  ];
}

/** A shard without offsets needs no timer. */
export function checkExpiryLater(shard: GroupShard, now: Now): Effects {
  if (shard.offsets.groupCount === 0) return [];
  return [wakeBy(OFFSET_EXPIRY, now.monotonicMs + shard.context.settings['offsets.retention.check.interval.ms'])];
}

function expiredIn(shard: GroupShard, groupId: string, now: Now): OffsetCommitRecord[] {
  const inUse = topicsInUse(shard, groupId);
  if (inUse === 'unknown') return [];
  const group = shard.groups.get(groupId);
  const emptyTimestamp = group?.state === 'Empty' ? group.emptyTimestamp : NO_TIMESTAMP;
  const retentionMs = shard.context.settings['offsets.retention.minutes'] * MINUTE_MS;

  return [...shard.offsets.ofGroup(groupId)].filter((commit) => {
    if (inUse.has(commit.topic) || shard.commitsInFlight.get(commit)) return false;
    const { commitTimestamp, expireTimestamp } = commit.value;
    if (expireTimestamp !== NO_TIMESTAMP) return now.epochMs >= expireTimestamp;
    return now.epochMs >= (emptyTimestamp === NO_TIMESTAMP ? commitTimestamp : emptyTimestamp) + retentionMs;
  });
}

function topicsInUse(shard: GroupShard, groupId: string): Set<string> | 'unknown' {
  const group = shard.groups.get(groupId);
  if (!group || group.state === 'Empty') return new Set();
  return group.state === 'Stable' && group.protocolType === 'consumer' ? subscribedTopics(shard, group) : 'unknown';
}
