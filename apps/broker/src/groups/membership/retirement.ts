import { ErrorCode } from '@millrace/protocol';
import { answer, wakeBy, writeInBatches, type Now, type Reply, type Settled } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { Group } from '../state/group.ts';
import { offsetTombstone, type GroupRecord } from '../state/records.ts';

export function deleteGroup(shard: GroupShard, groupId: string, reply: Reply<ErrorCode>): Effects {
  const group = shard.find(groupId);
  if (!group) return [answer(reply, ErrorCode.GroupIdNotFound)];
  if (group.state !== 'Empty') return [answer(reply, ErrorCode.NonEmptyGroup)];
  return erase(shard, group, (errorCode) => [answer(reply, errorCode)]);
}

/** An empty group without offsets stays listed for as long as Kafka's check for such groups may take to come. */
export function retirementDeadlineMs(shard: GroupShard, now: Now): number {
  return now.monotonicMs + shard.context.settings['offsets.retention.check.interval.ms'];
}

export function retireLater(shard: GroupShard, group: Group, now: Now): Effects {
  group.deadlineMs = retirementDeadlineMs(shard, now);
  return [wakeBy(group.id, group.deadlineMs)];
}

/** An unused group goes with its last offset, without the usual wait. */
export function retireIfBare(shard: GroupShard, groupId: string, now: Now): Effects {
  const group = shard.groups.get(groupId);
  if (!group?.isUnused) return [];
  group.deadlineMs = now.monotonicMs;
  return retireIfDue(shard, group, now);
}

/** Drops an unused group that has no offsets. One that has some needs no alarm: whatever takes them comes here. */
export function retireIfDue(shard: GroupShard, group: Group, now: Now): Effects {
  if (group.generationId === 0 && !shard.storedMemberships.has(group.id)) {
    shard.groups.delete(group.id);
    return [];
  }
  if (shard.offsets.hasGroup(group.id) || shard.commitsInFlight.hasGroup(group.id)) return [];
  if (now.monotonicMs < group.deadlineMs) return [wakeBy(group.id, group.deadlineMs)];
  return erase(shard, group, () => []);
}

function erase(shard: GroupShard, group: Group, settled: Settled<GroupRecord>): Effects {
  const { id: groupId, generationId } = group;
  const commits = [...shard.offsets.ofGroup(groupId), ...shard.commitsInFlight.ofGroup(groupId)];
  const records: GroupRecord[] = [...commits.map(offsetTombstone), { kind: 'membership', groupId, value: null }];
  group.pendingIds.clear();

  return [
    writeInBatches(records, (errorCode, now) => {
      // Those who came during the write keep the group, and their records follow its tombstone.
      const isUntouched = shard.groups.get(groupId) === group && group.isUnused && group.generationId === generationId;
      const isStored = errorCode === ErrorCode.None;
      if (isUntouched && isStored) shard.groups.delete(groupId);
      return [...(isUntouched && !isStored ? retireLater(shard, group, now) : []), ...settled(errorCode, now)];
    }),
  ];
}
