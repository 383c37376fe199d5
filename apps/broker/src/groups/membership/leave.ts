import { ErrorCode, type LeaveGroup, type LeaveGroupRequest, type ResponseInput } from '@millrace/protocol';
import { afterWrites, answer, type Now, type Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import { Group, type MemberIdentity } from '../state/group.ts';
import type { Member } from '../state/member.ts';
import { completeJoinsIfDue, evict, rebalance } from './rebalance.ts';

export type LeaveRequest = Pick<LeaveGroupRequest, 'groupId' | 'members'>;
export type LeaveResponse = ResponseInput<typeof LeaveGroup>;

export function leave(shard: GroupShard, request: LeaveRequest, reply: Reply<LeaveResponse>, now: Now): Effects {
  const group = shard.groups.get(request.groupId) ?? new Group(request.groupId);
  const evictions: Effects = [];
  let reason: string | undefined;

  const members = request.members.map((leaver) => {
    const { memberId, groupInstanceId } = leaver;
    const member = group.pendingIds.delete(memberId) ? ErrorCode.None : identifyLeaver(group, leaver);
    if (typeof member === 'number') return { memberId, groupInstanceId, errorCode: member };
    evictions.push(...evict(group, member));
    reason ??= `${member.id} left: ${leaver.reason ?? 'no reason given'}`;
    return { memberId, groupInstanceId, errorCode: ErrorCode.None };
  });

  const consequences = reason ? rebalance(shard, group, reason, now) : completeJoinsIfDue(shard, group, now);
  const answered = answer(reply, { members });
  // The last to leave waits until the group is stored as empty, so that a restart does not bring it back.
  return [...evictions, ...consequences, group.state === 'Empty' ? afterWrites(answered) : answered];
}

/** An administrator removes a static member by its instance id alone. */
function identifyLeaver(group: Group, leaver: MemberIdentity): Member | ErrorCode {
  if (leaver.memberId !== '') return group.identify(leaver);
  return group.staticMember(leaver.groupInstanceId) ?? ErrorCode.UnknownMemberId;
}
