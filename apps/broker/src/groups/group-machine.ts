import { rebalance } from './membership/rebalance.ts';
import { retirementDeadlineMs } from './membership/retirement.ts';
import { restoreGroup } from './membership/storage.ts';
import { sweep } from './membership/timeouts.ts';
import { DELETED_TOPICS, dropOffsetsOfDeletedTopics } from './offsets/deleted-topics.ts';
import { checkExpiryLater, expireOffsets, OFFSET_EXPIRY } from './offsets/expiry.ts';
import type { Now, StateMachine } from './runtime/state-machine.ts';
import type { Effects, GroupShard } from './state/group-shard.ts';
import type { Group } from './state/group.ts';
import { decodeRecord, encodeRecord, type GroupRecord } from './state/records.ts';

/** A group's alarm has the group's id for its key. */
export const GROUP_MACHINE: StateMachine<GroupShard, GroupRecord> = {
  encode: encodeRecord,
  decode: decodeRecord,
  apply: (shard, record) => shard.apply(record),

  resume: (shard, now) => [
    ...dropOffsetsOfDeletedTopics(shard),
    ...checkExpiryLater(shard, now),
    ...[...shard.storedMemberships].flatMap(([id, stored]) => resumeGroup(shard, restoreGroup(id, stored, now), now)),
  ],

  wake(shard, key, now) {
    if (key === DELETED_TOPICS) return dropOffsetsOfDeletedTopics(shard);
    if (key === OFFSET_EXPIRY) return expireOffsets(shard, now);
    const group = shard.groups.get(String(key));
    return group ? sweep(shard, group, now) : [];
  },
};

function resumeGroup(shard: GroupShard, group: Group, now: Now): Effects {
  shard.groups.set(group.id, group);
  if (group.state === 'Empty') group.deadlineMs = retirementDeadlineMs(shard, now);
  const isTooLarge = group.members.size > shard.context.settings['group.max.size'];
  const shrinking = isTooLarge ? rebalance(shard, group, 'The group exceeds group.max.size', now) : [];
  return [...shrinking, ...sweep(shard, group, now)];
}
