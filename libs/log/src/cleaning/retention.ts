import type { PartitionLog } from '../partition/partition-log.ts';

/** Moves the log's start past the segments that are too old or too many. Returns whether there were any. */
export function applyRetention(log: PartitionLog, nowMs: number): boolean {
  const { contents, highWatermark, startOffset } = log;
  const { retentionMs, retentionBytes } = log.settings;
  let excessBytes = contents.size - retentionBytes;
  let keepFrom = startOffset;
  for (const [index, segment] of contents.segments.entries()) {
    excessBytes -= segment.size;
    const hasExpired = nowMs - segment.newestMs > retentionMs || excessBytes >= 0;
    if (!hasExpired || segment.nextOffset > highWatermark) break;
    keepFrom = contents.segments[index + 1]?.baseOffset ?? segment.nextOffset;
  }
  contents.advanceStart(keepFrom);
  return keepFrom > startOffset;
}
