export interface PartitionId {
  readonly topicId: string;
  readonly topic: string;
  readonly partition: number;
}

export const partitionKey = (topicId: string, partition: number): string => `${topicId}:${partition}`;

export const folderName = ({ topic, partition }: PartitionId): string => `${topic}-${partition}`;

/** A topic's configuration, as far as storage is concerned. `Infinity` turns a limit off. */
export interface LogSettings {
  readonly segmentBytes: number;
  readonly segmentMs: number;
  readonly segmentJitterMs: number;
  readonly segmentIndexBytes: number;
  readonly indexIntervalBytes: number;
  readonly flushMessages: number;
  readonly flushMs: number;
  readonly fileDeleteDelayMs: number;
  readonly retentionMs: number;
  readonly retentionBytes: number;
  readonly compaction?: CompactionSettings;
  /** Lets the log write on when the disk is full, for records that may be needed to make room. */
  readonly mayUseReserve?: boolean;
}

export interface CompactionSettings {
  readonly deleteRetentionMs: number;
  readonly minDirtyRatio: number;
  readonly minLagMs: number;
  readonly maxLagMs: number;
}

export const KEEP_EVERYTHING: LogSettings = {
  segmentBytes: 2 ** 30,
  segmentMs: Infinity,
  segmentJitterMs: 0,
  segmentIndexBytes: Infinity,
  indexIntervalBytes: 4096,
  flushMessages: Infinity,
  flushMs: Infinity,
  fileDeleteDelayMs: 0,
  retentionMs: Infinity,
  retentionBytes: Infinity,
};
