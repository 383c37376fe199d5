import { ErrorCode } from '@millrace/protocol';
import { write, type Now, type Settled } from '../runtime/state-machine.ts';
import type { Effects } from '../state/group-shard.ts';
import { Group } from '../state/group.ts';
import { NO_BYTES, rebalanceTimeoutOf, type Member } from '../state/member.ts';
import type { GroupRecord, StoredMembership } from '../state/records.ts';

/** Writes the group as it stands, or with the assignments that it is about to have. */
export function storeGroup(
  group: Group,
  now: Now,
  settled: Settled<GroupRecord>,
  assignments?: ReadonlyMap<string, Buffer>,
): Effects {
  const { id: groupId, protocolType, generationId, protocolName, leaderId } = group;
  const members = Array.from(group.members.values(), (member) => ({
    memberId: member.id,
    groupInstanceId: member.instanceId,
    clientId: member.clientId,
    clientHost: member.clientHost,
    rebalanceTimeoutMs: member.rebalanceTimeoutMs,
    sessionTimeoutMs: member.sessionTimeoutMs,
    subscription: group.subscriptionOf(member)!,
    assignment: assignments ? (assignments.get(member.id) ?? NO_BYTES) : member.assignment,
  }));
  const value = { protocolType, generationId, protocolName, leaderId, stateTimestamp: now.epochMs, members };
  return [
    write([{ kind: 'membership', groupId, value }], (errorCode, later) =>
      // JoinGroup and SyncGroup have no code for a group that is too large to store.
      settled(errorCode === ErrorCode.MessageTooLarge ? ErrorCode.UnknownServerError : errorCode, later),
    ),
  ];
}

/** The group as it was stored, with every session starting now. */
export function restoreGroup(groupId: string, stored: StoredMembership, now: Now): Group {
  const group = new Group(groupId);
  group.state = stored.members.length > 0 ? 'Stable' : 'Empty';
  group.generationId = stored.generationId;
  group.protocolType = stored.protocolType;
  group.protocolName = stored.protocolName;
  group.leaderId = stored.leaderId;
  if (group.state === 'Empty') group.emptyTimestamp = stored.stateTimestamp;
  for (const member of stored.members) {
    group.add({ ...restoreMember(member, stored.protocolName ?? '', now), restoredGenerationId: stored.generationId });
  }
  return group;
}

function restoreMember(stored: StoredMembership['members'][number], protocolName: string, now: Now): Member {
  return {
    id: stored.memberId,
    instanceId: stored.groupInstanceId,
    clientId: stored.clientId,
    clientHost: stored.clientHost,
    protocols: new Map([[protocolName, stored.subscription]]),
    sessionTimeoutMs: stored.sessionTimeoutMs,
    rebalanceTimeoutMs: rebalanceTimeoutOf(stored),
    assignment: stored.assignment,
    sessionDeadlineMs: now.monotonicMs + stored.sessionTimeoutMs,
    isNew: false,
    owesSync: false,
  };
}
