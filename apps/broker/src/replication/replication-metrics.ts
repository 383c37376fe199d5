import { gauge, type MetricFamily } from '@millrace/service';
import type { Partition } from './partition.ts';

export function replicationMetrics(partitions: readonly Partition[]): MetricFamily[] {
  const count = (matches: (partition: Partition) => unknown): number => partitions.filter(matches).length;
  return [
    gauge(
      'millrace_leader_partitions',
      'Partitions that this broker leads.',
      count(({ leadership }) => leadership),
    ),
    gauge(
      'millrace_under_replicated_partitions',
      'Those of them with a replica outside the ISR.',
      count(({ leadership, metadata }) => leadership && metadata.isr.length < metadata.replicas.length),
    ),
    gauge(
      'millrace_under_min_isr_partitions',
      'Those of them that refuse acks=all for lack of in-sync replicas.',
      count(({ leadership }) => leadership && !leadership.replicas.areEnough),
    ),
  ];
}
