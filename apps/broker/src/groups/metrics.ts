import type { MetricFamily } from '@millrace/service';
import type { ShardContext } from './state/group-shard.ts';
import { GROUP_STATES, type Group } from './state/group.ts';

export function groupMetrics(
  groups: readonly Group[],
  counters: ShardContext['counters'],
  unavailableShards: number,
): MetricFamily[] {
  const memberCount = groups.reduce((sum, { members }) => sum + members.size, 0);
  return [
    {
      name: 'millrace_groups',
      help: 'Groups that this broker coordinates.',
      type: 'gauge',
      samples: GROUP_STATES.map((state) => ({
        labels: { state },
        value: groups.filter((group) => group.state === state).length,
      })),
    },
    single('gauge', 'millrace_group_members', 'Members of those groups.', memberCount),
    single('counter', 'millrace_group_rebalances_total', 'Generations started with members.', counters.rebalances),
    single('counter', 'millrace_group_offset_commits_total', 'Offsets committed.', counters.committedOffsets),
    single(
      'gauge',
      'millrace_group_partitions_unavailable',
      'Partitions of __consumer_offsets that are loading, or could not be loaded.',
      unavailableShards,
    ),
  ];
}

function single(type: MetricFamily['type'], name: string, help: string, value: number): MetricFamily {
  return { name, help, type, samples: [{ labels: {}, value }] };
}
