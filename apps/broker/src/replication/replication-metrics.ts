import type { MetricFamily } from '@millrace/service';
import type { Partition } from './partition.ts';

export function replicationMetrics(partitions: readonly Partition[]): MetricFamily[] {
  const count = (name: string, help: string, matches: (partition: Partition) => unknown): MetricFamily => ({
    name,
    help,
    type: 'gauge',
    samples: [{ labels: {}, value: partitions.filter(matches).length }],
  });
  return [
    count('millrace_leader_partitions', 'Partitions that this broker leads.', ({ leadership }) => leadership),
    count(
      'millrace_under_replicated_partitions',
      'Those of them with a replica outside the ISR.',
      ({ leadership, metadata }) => leadership && metadata.isr.length < metadata.replicas.length,
    ),
    count(
      'millrace_under_min_isr_partitions',
      'Those of them that refuse acks=all for lack of in-sync replicas.',
      ({ leadership }) => leadership && !leadership.replicas.areEnough,
    ),
  ];
}
