import { ErrorCode, type JoinGroupRequest } from '@millrace/protocol';
import { answer, wakeBy, type Now, type Reply } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import { Group, MAX_GROUP_ID_LENGTH, type JoinResponse } from '../state/group.ts';
import { areSameProtocols, NO_BYTES, rebalanceTimeoutOf, type Member, type MemberTerms } from '../state/member.ts';
import { answerJoin, joinRefusal, joinSuccess } from './answers.ts';
import { completeJoinsIfDue, evict, rebalance } from './rebalance.ts';
import { restartStaticMember } from './static-restart.ts';

export interface JoinRequest extends JoinGroupRequest {
  readonly clientId: string;
  readonly clientHost: string;
  /** Whether the client can be given its id first, and join with it in a second request (KIP-394). */
  readonly acceptsMemberIdRequired: boolean;
  /** Whether the client can be told that it leads, and yet must not assign (KIP-814). */
  readonly acceptsSkipAssignment: boolean;
}

/** Ends the wait of a newcomer whose client has probably given up, and joined again under another id. */
const NEW_MEMBER_TIMEOUT_MS = 300_000;
/** Keeps a member id within the size of a protocol string. */
const MAX_ID_PREFIX_LENGTH = 10_000;

export function join(shard: GroupShard, request: JoinRequest, reply: Reply<JoinResponse>, now: Now): Effects {
  const { groupId, memberId, sessionTimeoutMs } = request;
  const { settings } = shard.context;
  const refuse = (errorCode: ErrorCode): Effects => [answer(reply, joinRefusal(errorCode, memberId))];
  if (groupId.length > MAX_GROUP_ID_LENGTH) return refuse(ErrorCode.InvalidGroupId);
  if (
    sessionTimeoutMs < settings['group.min.session.timeout.ms'] ||
    sessionTimeoutMs > settings['group.max.session.timeout.ms']
  ) {
    return refuse(ErrorCode.InvalidSessionTimeout);
  }

  const group = shard.groups.get(groupId) ?? (memberId === '' ? new Group(groupId) : undefined);
  if (!group) return refuse(ErrorCode.UnknownMemberId);
  if (!hasRoom(shard, group, request)) return refuseSurplus(shard, group, memberId, reply, now);
  const terms = termsOf(request);
  if (!group.supports(request.protocolType, terms.protocols)) return refuse(ErrorCode.InconsistentGroupProtocol);

  shard.groups.set(groupId, group);
  const joiner = { request, terms, reply };
  if (memberId === '') return joinWithoutId(shard, group, joiner, now);
  if (request.groupInstanceId === null && group.pendingIds.delete(memberId)) {
    return admit(shard, group, newMember(memberId, joiner, now), joiner, now);
  }
  const member = group.identify(request);
  return typeof member === 'number' ? refuse(member) : rejoin(shard, group, member, joiner, now);
}

interface Joiner {
  readonly request: JoinRequest;
  readonly terms: MemberTerms;
  readonly reply: Reply<JoinResponse>;
}

function joinWithoutId(shard: GroupShard, group: Group, joiner: Joiner, now: Now): Effects {
  const { request, reply } = joiner;
  const prefix = request.groupInstanceId ?? request.clientId;
  const memberId = `${prefix.length > MAX_ID_PREFIX_LENGTH ? '' : prefix}-${shard.context.randomUuid()}`;

  if (request.groupInstanceId === null && request.acceptsMemberIdRequired) {
    const deadlineMs = now.monotonicMs + request.sessionTimeoutMs;
    group.pendingIds.set(memberId, deadlineMs);
    return [answer(reply, joinRefusal(ErrorCode.MemberIdRequired, memberId)), wakeBy(group.id, deadlineMs)];
  }

  const member = newMember(memberId, joiner, now);
  const predecessor = group.staticMember(request.groupInstanceId);
  if (!predecessor) return admit(shard, group, member, joiner, now);
  const { acceptsSkipAssignment } = request;
  return restartStaticMember(shard, group, { predecessor, member, reply, acceptsSkipAssignment }, now);
}

function admit(shard: GroupShard, group: Group, member: Member, { request, reply }: Joiner, now: Now): Effects {
  if (group.initialDelay) group.initialDelay.hasNewcomer = true;
  group.protocolType = request.protocolType;
  group.add(member);
  group.joining.set(member, reply);
  const reason = `${member.id} joined: ${request.reason ?? 'no reason given'}`;
  return [wakeBy(group.id, member.sessionDeadlineMs), ...rebalance(shard, group, reason, now)];
}

function rejoin(shard: GroupShard, group: Group, member: Member, { request, terms, reply }: Joiner, now: Now): Effects {
  // A leader joins a stable group again to have it reassigned, as when a topic has gained partitions.
  const hasOnlyLostItsAnswer =
    (group.state === 'CompletingRebalance' || (group.state === 'Stable' && member.id !== group.leaderId)) &&
    areSameProtocols(member.protocols, terms.protocols);
  if (hasOnlyLostItsAnswer) return [answer(reply, joinSuccess(group, member))];

  const superseded = answerJoin(group, member, joinRefusal(ErrorCode.RebalanceInProgress, member.id));
  group.update(member, terms);
  group.joining.set(member, reply);
  const reason = `${member.id} joined again: ${request.reason ?? 'no reason given'}`;
  return [...superseded, ...rebalance(shard, group, reason, now)];
}

/** During a rebalance the places go to those who join first, so that a group above the limit shrinks to it. */
function hasRoom(shard: GroupShard, group: Group, { memberId, groupInstanceId }: JoinRequest): boolean {
  const maxSize = shard.context.settings['group.max.size'];
  const member = group.members.get(memberId) ?? group.staticMember(groupInstanceId);
  if (group.state !== 'PreparingRebalance') return member !== undefined || group.members.size < maxSize;
  return (member !== undefined && group.joining.has(member)) || group.joining.size < maxSize;
}

function refuseSurplus(
  shard: GroupShard,
  group: Group,
  memberId: string,
  reply: Reply<JoinResponse>,
  now: Now,
): Effects {
  const member = group.members.get(memberId);
  group.pendingIds.delete(memberId);
  return [
    answer(reply, joinRefusal(ErrorCode.GroupMaxSizeReached)),
    ...(member ? evict(group, member) : []),
    ...completeJoinsIfDue(shard, group, now),
  ];
}

function termsOf(request: JoinRequest): MemberTerms {
  const protocols = new Map<string, Buffer>();
  for (const { name, metadata } of request.protocols) if (!protocols.has(name)) protocols.set(name, metadata);
  return { protocols, sessionTimeoutMs: request.sessionTimeoutMs, rebalanceTimeoutMs: rebalanceTimeoutOf(request) };
}

function newMember(id: string, { request, terms }: Joiner, now: Now): Member {
  return {
    id,
    instanceId: request.groupInstanceId,
    clientId: request.clientId,
    clientHost: request.clientHost,
    ...terms,
    assignment: NO_BYTES,
    sessionDeadlineMs: now.monotonicMs + NEW_MEMBER_TIMEOUT_MS,
    isNew: true,
    owesSync: false,
  };
}
