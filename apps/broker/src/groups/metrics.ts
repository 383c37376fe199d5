import { counter, gauge, type MetricFamily } from '@millrace/service';
import type { GroupShard, ShardContext } from './state/group-shard.ts';
import { GROUP_STATES } from './state/group.ts';

export function groupMetrics(
  shards: readonly GroupShard[],
  counters: ShardContext['counters'],
  unavailableShards: number,
): MetricFamily[] {
  const groups = shards.flatMap((shard) => [...shard.groups.values()]);
  const commitOnlyCount = shards.reduce((sum, shard) => sum + shard.commitOnlyGroupIds.length, 0);
  const byState = GROUP_STATES.map((state) => ({
    labels: { state },
    value: groups.filter((group) => group.state === state).length + (state === 'Empty' ? commitOnlyCount : 0),
  }));
  const memberCount = groups.reduce((sum, { members }) => sum + members.size, 0);
  return [
    gauge('millrace_groups', 'Groups that this broker coordinates.', byState),
    gauge('millrace_group_members', 'Members of those groups.', memberCount),
    counter('millrace_group_rebalances_total', 'Generations started with members.', counters.rebalances),
    counter('millrace_group_offset_commits_total', 'Offsets committed.', counters.committedOffsets),
    gauge(
      'millrace_group_partitions_unavailable',
      'Partitions of __consumer_offsets that are loading, or could not be loaded.',
      unavailableShards,
    ),
  ];
}
