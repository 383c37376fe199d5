import { ErrorCode, type HeartbeatRequest } from '@millrace/protocol';
import type { Now } from '../runtime/state-machine.ts';
import type { GroupShard } from '../state/group-shard.ts';
import { renewSession } from '../state/member.ts';

/** Only moves a deadline. The group's alarm finds the new one when it rings for the old. */
export function heartbeat(shard: GroupShard, request: HeartbeatRequest, now: Now): ErrorCode {
  const group = shard.groups.get(request.groupId);
  if (!group) return ErrorCode.UnknownMemberId;
  const member = group.identifyInGeneration(request, request.generationId);
  if (typeof member === 'number') return member;

  renewSession(member, now.monotonicMs);
  return group.state === 'PreparingRebalance' ? ErrorCode.RebalanceInProgress : ErrorCode.None;
}
