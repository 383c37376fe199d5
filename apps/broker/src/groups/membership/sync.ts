import { ErrorCode, type SyncGroupRequest } from '@millrace/protocol';
import { answer, type Now, type Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { Group, SyncResponse } from '../state/group.ts';
import { NO_BYTES, renewSession } from '../state/member.ts';
import { answerAllSyncs, answerSync, syncRefusal, syncSuccess } from './answers.ts';
import { rebalance } from './rebalance.ts';
import { storeGroup } from './storage.ts';

export function sync(shard: GroupShard, request: SyncGroupRequest, reply: Reply<SyncResponse>, now: Now): Effects {
  const refuse = (errorCode: ErrorCode): Effects => [answer(reply, syncRefusal(errorCode))];
  const group = shard.groups.get(request.groupId);
  if (!group) return refuse(ErrorCode.UnknownMemberId);
  const member = group.identifyInGeneration(request, request.generationId);
  if (typeof member === 'number') return refuse(member);
  if (!agreesOnProtocol(group, request)) return refuse(ErrorCode.InconsistentGroupProtocol);
  if (group.state === 'PreparingRebalance') return refuse(ErrorCode.RebalanceInProgress);

  member.owesSync = false;
  if (group.state === 'Stable') {
    renewSession(member, now.monotonicMs);
    return [answer(reply, syncSuccess(group, member))];
  }

  const superseded = answerSync(group, member, syncRefusal(ErrorCode.RebalanceInProgress));
  group.syncing.set(member, reply);
  const bringsAssignment = member.id === group.leaderId && group.assignedGenerationId !== group.generationId;
  return bringsAssignment ? [...superseded, ...assign(shard, group, request, now)] : superseded;
}

function agreesOnProtocol(group: Group, { protocolType, protocolName }: SyncGroupRequest): boolean {
  return (
    (protocolType === null || protocolType === group.protocolType) &&
    (protocolName === null || protocolName === group.protocolName)
  );
}

/** No member learns its assignment before that is stored. */
function assign(shard: GroupShard, group: Group, request: SyncGroupRequest, now: Now): Effects {
  const assignments = new Map(request.assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  group.assignedGenerationId = group.generationId;

  const settled = (errorCode: ErrorCode, later: Now): Effects => {
    if (group.state !== 'CompletingRebalance' || group.generationId !== request.generationId) return [];
    if (errorCode !== ErrorCode.None) {
      const refused = answerAllSyncs(group, () => syncRefusal(errorCode), later);
      return [...refused, ...rebalance(shard, group, 'The assignment could not be stored', later)];
    }
    group.state = 'Stable';
    for (const member of group.members.values()) member.assignment = assignments.get(member.id) ?? NO_BYTES;
    return answerAllSyncs(group, (member) => syncSuccess(group, member), later);
  };
  return storeGroup(group, now, settled, assignments);
}
