import { ErrorCode } from '@millrace/protocol';
import type { Now, Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { Group, JoinResponse } from '../state/group.ts';
import type { Member } from '../state/member.ts';
import { answerJoin, joinSuccess, startSession, turnAway } from './answers.ts';
import { rebalance } from './rebalance.ts';
import { storeGroup } from './storage.ts';

export interface Restart {
  readonly predecessor: Member;
  readonly member: Member;
  readonly reply: Reply<JoinResponse>;
  readonly acceptsSkipAssignment: boolean;
}

/**
 * A static member that joins without an id takes over from its predecessor, which is fenced (KIP-345). A stable group
 * does not rebalance, but stores the new id first: a coordinator that loaded the old one would fence the wrong process.
 */
export function restartStaticMember(shard: GroupShard, group: Group, restart: Restart, now: Now): Effects {
  const { predecessor, member, reply } = restart;
  member.assignment = predecessor.assignment;
  member.owesSync = predecessor.owesSync;
  member.isNew = false;
  const fenced = turnAway(group, predecessor, ErrorCode.FencedInstanceId);
  group.replace(predecessor, member);
  group.joining.set(member, reply);

  // While a rebalance completes, the leader may be assigning to the old id.
  if (group.state !== 'Stable' || group.electProtocol() !== group.protocolName) {
    return [...fenced, ...rebalance(shard, group, `The static member ${member.instanceId} restarted`, now)];
  }
  return [...fenced, ...storeGroup(group, now, (errorCode, later) => finishRestart(group, restart, errorCode, later))];
}

function finishRestart(group: Group, restart: Restart, errorCode: ErrorCode, now: Now): Effects {
  const { predecessor, member } = restart;
  // A rebalance or another restart has overtaken the write, and answers in its place.
  if (group.state !== 'Stable' || !group.joining.has(member)) return [];
  if (errorCode === ErrorCode.None) {
    return [...answerJoin(group, member, restartResponse(group, restart)), ...startSession(group, member, now)];
  }
  group.replace(member, predecessor);
  return [...turnAway(group, member, errorCode), ...startSession(group, predecessor, now)];
}

/** A stable group would ignore a new assignment, so a restarted leader must not make one. */
function restartResponse(group: Group, { predecessor, member, acceptsSkipAssignment }: Restart): JoinResponse {
  const response = joinSuccess(group, member);
  if (member.id !== group.leaderId) return response;
  // An older client refrains only if it believes that another member leads.
  return acceptsSkipAssignment
    ? { ...response, skipAssignment: true }
    : { ...response, leader: predecessor.id, members: [] };
}
