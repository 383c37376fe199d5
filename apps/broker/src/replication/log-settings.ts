import type { LogSettings } from '@millrace/log';
import { LONG_MAX } from '@millrace/service';
import type { TopicConfig } from '../config/index.ts';

export function logSettingsOf(config: TopicConfig): LogSettings {
  const policy = config['cleanup.policy'];
  const retained = (value: number): number => (policy.includes('delete') ? limit(value) : Infinity);
  const compaction = {
    deleteRetentionMs: config['delete.retention.ms'],
    minDirtyRatio: config['min.cleanable.dirty.ratio'],
    minLagMs: config['min.compaction.lag.ms'],
    maxLagMs: limit(config['max.compaction.lag.ms']),
  };
  return {
    segmentBytes: config['segment.bytes'],
    segmentMs: limit(config['segment.ms']),
    segmentJitterMs: config['segment.jitter.ms'],
    segmentIndexBytes: config['segment.index.bytes'],
    indexIntervalBytes: config['index.interval.bytes'],
    flushMessages: limit(config['flush.messages']),
    flushMs: limit(config['flush.ms']),
    fileDeleteDelayMs: config['file.delete.delay.ms'],
    retentionMs: retained(config['retention.ms']),
    retentionBytes: retained(config['retention.bytes']),
    compaction: policy.includes('compact') ? compaction : undefined,
  };
}

/** Kafka spells "no limit" as -1 or as the largest long. */
function limit(value: number): number {
  return value < 0 || value >= Number(LONG_MAX) ? Infinity : value;
}
