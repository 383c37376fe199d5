import { Batch } from '@millrace/records';
import { FileRegion } from '../segments/file-region.ts';
import { findBatch } from '../segments/scan.ts';
import { IndexColumn } from '../segments/segment-index.ts';
import type { LogContents } from './log-contents.ts';

const PREFETCH_BYTES = 256 << 10;

/** The first batch that ends after `offset` and has a record at or after the time. Timestamps may go backwards. */
export async function findBatchByTime(
  contents: LogContents,
  timestamp: number,
  offset: number,
): Promise<Batch | undefined> {
  const reaches = (span: { nextOffset: number; maxTimestamp: number }): boolean =>
    span.nextOffset > offset && span.maxTimestamp >= timestamp;
  // After each wait, retention or compaction may have taken the segment away.
  for (let segment; (segment = contents.segments.find(reaches));) {
    await segment.warmIndex(IndexColumn.EarlierTimestamp, timestamp - 1);
    if (!contents.segments.includes(segment)) continue;

    const start = Math.max(
      segment.floorPosition(IndexColumn.EarlierTimestamp, timestamp - 1),
      segment.floorPosition(IndexColumn.Offset, offset),
    );
    await segment.file.warm(start, Math.min(segment.size - start, PREFETCH_BYTES));
    if (!contents.segments.includes(segment)) continue;

    const found = findBatch(segment.file, start, segment.size, (batch) => reaches(batch) && batch.recordCount > 0);
    if (found) return new Batch(new FileRegion(segment, found.position, found.size).read());
    offset = segment.nextOffset;
  }
  return undefined;
}
