import { wakeBy, type Now } from '../runtime/state-machine.ts';
import type { Effects, GroupShard } from '../state/group-shard.ts';
import type { Group } from '../state/group.ts';
import type { Member } from '../state/member.ts';
import { completeJoinsIfDue, evict, rebalance } from './rebalance.ts';
import { retireIfDue } from './retirement.ts';

/** A sweep visits the whole group, so deadlines that lie close together share one. */
const MIN_SWEEP_INTERVAL_MS = 100;

/** Acts on every deadline of the group that has passed, and asks to be woken for the next. */
export function sweep(shard: GroupShard, group: Group, now: Now): Effects {
  for (const [memberId, deadlineMs] of group.pendingIds) {
    if (deadlineMs <= now.monotonicMs) group.pendingIds.delete(memberId);
  }
  const effects = [...evictOverdue(shard, group, now), ...completeJoinsIfDue(shard, group, now)];
  if (group.isUnused) return [...effects, ...retireIfDue(shard, group, now)];
  return [...effects, wakeBy(group.id, Math.max(nextDeadlineMs(group), now.monotonicMs + MIN_SWEEP_INTERVAL_MS))];
}

function evictOverdue(shard: GroupShard, group: Group, now: Now): Effects {
  const overdue = [...group.members.values()].filter((member) => deadlineOf(group, member) <= now.monotonicMs);
  const [first] = overdue;
  if (!first) return [];
  const reason = `${first.id} ${first.sessionDeadlineMs <= now.monotonicMs ? 'timed out' : 'joined but did not sync'}`;
  return [...overdue.flatMap((member) => evict(group, member)), ...rebalance(shard, group, reason, now)];
}

function deadlineOf(group: Group, member: Member): number {
  const isWaiting = group.joining.has(member) || group.syncing.has(member);
  if (isWaiting && !member.isNew) return Infinity;
  const mustSync = member.owesSync && group.state !== 'PreparingRebalance';
  return Math.min(member.sessionDeadlineMs, mustSync ? group.deadlineMs : Infinity);
}

function nextDeadlineMs(group: Group): number {
  let earliestMs = group.state === 'PreparingRebalance' ? group.deadlineMs : Infinity;
  for (const deadlineMs of group.pendingIds.values()) earliestMs = Math.min(earliestMs, deadlineMs);
  for (const member of group.members.values()) earliestMs = Math.min(earliestMs, deadlineOf(group, member));
  return earliestMs;
}
