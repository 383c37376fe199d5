import type { ErrorCode } from '@millrace/protocol';
import { answer, wakeBy, type Now } from '../runtime/state-machine.ts';
import type { Effects } from '../state/group-shard.ts';
import type { Group, JoinResponse, SyncResponse } from '../state/group.ts';
import { NO_BYTES, renewSession, type Member } from '../state/member.ts';

export function joinSuccess(group: Group, member: Member): JoinResponse {
  const { generationId, protocolType, protocolName, leaderId } = group;
  const members = Array.from(member.id === leaderId ? group.members.values() : [], (each) => ({
    memberId: each.id,
    groupInstanceId: each.instanceId,
    metadata: group.subscriptionOf(each)!,
  }));
  return { generationId, protocolType, protocolName, leader: leaderId!, memberId: member.id, members };
}

export function joinRefusal(errorCode: ErrorCode, memberId = ''): JoinResponse {
  return { errorCode, protocolName: null, leader: '', memberId, members: [] };
}

export function syncSuccess({ protocolType, protocolName }: Group, { assignment }: Member): SyncResponse {
  return { protocolType, protocolName, assignment };
}

export function syncRefusal(errorCode: ErrorCode): SyncResponse {
  return { errorCode, assignment: NO_BYTES };
}

/** Answers the member's waiting join, if it has one. */
export function answerJoin(group: Group, member: Member, response: JoinResponse): Effects {
  const reply = group.joining.get(member);
  group.joining.delete(member);
  return reply ? [answer(reply, response)] : [];
}

/** Answers the member's waiting sync, if it has one. */
export function answerSync(group: Group, member: Member, response: SyncResponse): Effects {
  const reply = group.syncing.get(member);
  group.syncing.delete(member);
  return reply ? [answer(reply, response)] : [];
}

export function answerAllSyncs(group: Group, respond: (member: Member) => SyncResponse, now: Now): Effects {
  return [...group.syncing.keys()].flatMap((member) => [
    ...answerSync(group, member, respond(member)),
    ...startSession(group, member, now),
  ]);
}

/** Refuses whatever the member waits for. */
export function turnAway(group: Group, member: Member, errorCode: ErrorCode): Effects {
  return [...answerJoin(group, member, joinRefusal(errorCode)), ...answerSync(group, member, syncRefusal(errorCode))];
}

/** A member cannot heartbeat while it waits for an answer, so its session starts again when it gets one. */
export function startSession(group: Group, member: Member, now: Now): Effects {
  renewSession(member, now.monotonicMs);
  return [wakeBy(group.id, member.sessionDeadlineMs)];
}
