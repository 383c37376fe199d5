import { ErrorCode } from '@millrace/protocol';
import { note, wakeBy, type Now } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { Group } from '../state/group.ts';
import { NO_BYTES, type Member } from '../state/member.ts';
import { answerAllSyncs, answerJoin, joinSuccess, startSession, syncRefusal, turnAway } from './answers.ts';
import { retireLater } from './retirement.ts';
import { storeGroup } from './storage.ts';

/** Starts a rebalance unless one is being prepared, and completes its joins if nobody is missing. */
export function rebalance(shard: GroupShard, group: Group, reason: string, now: Now): Effects {
  const started = group.state === 'PreparingRebalance' ? [] : prepare(shard, group, reason, now);
  return [...started, ...completeJoinsIfDue(shard, group, now)];
}

export function completeJoinsIfDue(shard: GroupShard, group: Group, now: Now): Effects {
  if (group.state !== 'PreparingRebalance') return [];
  const { initialDelay, joining, members, pendingIds } = group;

  if (now.monotonicMs < group.deadlineMs) {
    const haveAllJoined = joining.size === members.size && pendingIds.size === 0;
    return haveAllJoined && !initialDelay ? completeJoins(shard, group, now) : [];
  }
  if (initialDelay?.hasNewcomer && now.monotonicMs < initialDelay.latestMs) {
    initialDelay.hasNewcomer = false;
    return waitUntil(group, Math.min(now.monotonicMs + initialDelayMs(shard), initialDelay.latestMs));
  }
  return completeJoins(shard, group, now);
}

/** Takes the member out. The caller then has the group rebalance. */
export function evict(group: Group, member: Member): Effects {
  group.remove(member);
  return turnAway(group, member, ErrorCode.UnknownMemberId);
}

function prepare(shard: GroupShard, group: Group, reason: string, now: Now): Effects {
  const latestMs = now.monotonicMs + group.rebalanceTimeoutMs;
  if (group.state === 'Empty') group.initialDelay = { latestMs, hasNewcomer: false };
  group.state = 'PreparingRebalance';
  return [
    note({ groupId: group.id, generationId: group.generationId, reason }, 'A group is rebalancing'),
    ...answerAllSyncs(group, () => syncRefusal(ErrorCode.RebalanceInProgress), now),
    ...waitUntil(group, group.initialDelay ? now.monotonicMs + initialDelayMs(shard) : latestMs),
  ];
}

function completeJoins(shard: GroupShard, group: Group, now: Now): Effects {
  group.initialDelay = undefined;
  // A static member keeps its place until its session ends (KIP-345).
  for (const member of group.members.values()) {
    if (member.instanceId === null && !group.joining.has(member)) group.remove(member);
  }
  if (group.members.size === 0) return becomeEmpty(shard, group, now);

  const joined = [...group.joining.keys()];
  const leader = joined.find(({ id }) => id === group.leaderId) ?? joined[0];
  const waiting = waitUntil(group, now.monotonicMs + group.rebalanceTimeoutMs);
  return leader ? [...waiting, ...startGeneration(shard, group, leader, now)] : waiting;
}

function startGeneration(shard: GroupShard, group: Group, leader: Member, now: Now): Effects {
  shard.context.counters.rebalances++;
  group.state = 'CompletingRebalance';
  group.generationId++;
  group.leaderId = leader.id;
  group.protocolName = group.electProtocol();
  return [...group.members.values()].flatMap((member) => {
    member.assignment = NO_BYTES;
    member.isNew = false;
    member.owesSync = true;
    return [...answerJoin(group, member, joinSuccess(group, member)), ...startSession(group, member, now)];
  });
}

function becomeEmpty(shard: GroupShard, group: Group, now: Now): Effects {
  group.state = 'Empty';
  group.emptyTimestamp = now.epochMs;
  group.generationId++;
  group.leaderId = null;
  group.protocolName = null;
  // Should this write fail, a restart brings back the last members until their sessions end.
  return [...storeGroup(group, now, () => []), ...retireLater(shard, group, now)];
}

function waitUntil(group: Group, deadlineMs: number): Effects {
  group.deadlineMs = deadlineMs;
  return [wakeBy(group.id, deadlineMs)];
}

function initialDelayMs(shard: GroupShard): number {
  return shard.context.settings['group.initial.rebalance.delay.ms'];
}
