import type { LogDirectory, Maintenance, PartitionLog } from '@millrace/log';
import { counter, gauge, type MetricFamily } from '@millrace/service';

export function storageMetrics(directories: readonly LogDirectory[], maintenance: Maintenance): MetricFamily[] {
  const perDirectory = (valueOf: (directory: LogDirectory) => number): MetricFamily['samples'] =>
    directories.map((directory) => ({ labels: { directory: directory.path }, value: valueOf(directory) }));
  // By topic, because a sample for each partition would swamp a scrape.
  const perTopic = (valueOf: (log: PartitionLog) => number): MetricFamily['samples'] => {
    const sums = new Map<string, number>();
    for (const { logs } of directories) {
      for (const log of logs) sums.set(log.id.topic, (sums.get(log.id.topic) ?? 0) + valueOf(log));
    }
    return Array.from(sums, ([topic, value]) => ({ labels: { topic }, value }));
  };

  return [
    gauge(
      'millrace_partitions',
      'Partitions on this broker.',
      perTopic(() => 1),
    ),
    gauge(
      'millrace_log_bytes',
      'Size of the segments.',
      perTopic((log) => log.contents.size),
    ),
    counter(
      'millrace_log_offsets_total',
      'Offsets given out: the sum of the high watermarks.',
      perTopic((log) => log.highWatermark),
    ),
    gauge(
      'millrace_disk_usable_bytes',
      'Room left on the disk.',
      perDirectory((directory) => directory.space().usableBytes),
    ),
    gauge(
      'millrace_disk_full',
      '1 while appends are refused for lack of room.',
      perDirectory(({ isFull }) => Number(isFull)),
    ),
    counter(
      'millrace_journal_syncs_total',
      'Syncs of the journal.',
      perDirectory(({ counts }) => counts.journalSyncs),
    ),
    counter(
      'millrace_checkpoints_total',
      'Checkpoints written.',
      perDirectory(({ counts }) => counts.checkpoints),
    ),
    counter('millrace_compactions_total', 'Rounds of compaction.', maintenance.compactionCount),
  ];
}
