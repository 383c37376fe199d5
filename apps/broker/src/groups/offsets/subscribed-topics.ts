import { ConsumerProtocolSubscription, MalformedMessageError } from '@millrace/protocol';
import type { GroupShard } from '../state/group-shard.ts';
import type { Group } from '../state/group.ts';

const VERSION_PREFIX_BYTES = 2;

/** Only those that exist, since a member's other names may be too long to hash well. */
export function subscribedTopics(shard: GroupShard, group: Group): Set<string> | 'unknown' {
  const topics = new Set<string>();
  for (const member of group.members.values()) {
    const subscription = group.subscriptionOf(member);
    if (!subscription) return 'unknown';
    try {
      // Every version starts as version 0 does, and some clients state a version that they do not follow.
      const decoded = ConsumerProtocolSubscription.decode(subscription.subarray(VERSION_PREFIX_BYTES), 0);
      for (const topic of decoded.topics) if (shard.context.metadata.topicsByName.has(topic)) topics.add(topic);
    } catch (error) {
      if (error instanceof MalformedMessageError) return 'unknown';
      throw error;
    }
  }
  return topics;
}
