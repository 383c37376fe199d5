import { batchesIn, type Batch } from '@millrace/records';
import { FileRegion } from '../segments/file-region.ts';
import type { LocatedBatch } from '../segments/scan.ts';
import { IndexColumn } from '../segments/segment-index.ts';
import type { Segment } from '../segments/segment.ts';
import type { LogContents } from './log-contents.ts';

export interface ReadRange {
  readonly offset: number;
  /** Nothing at or past it is returned. It lies between two batches. */
  readonly endOffset: number;
  readonly maxBytes: number;
  /** Returns the first batch even when it is larger than `maxBytes`, so that a reader always makes progress. */
  readonly atLeastOneBatch: boolean;
  /** For a follower, whose copy must have every batch. */
  readonly keepsEmptyBatches?: boolean;
}

export interface LogRead {
  readonly region: FileRegion;
  /** False when the batches only move the reader past offsets that hold no record. */
  readonly hasRecords: boolean;
  /** Whether more could be read straight after the region. */
  readonly hasMore: boolean;
}

/** The end of a segment that was appended to this recently is taken to be in the page cache. */
const FRESH_MS = 10_000;
const FRESH_BYTES = 4 << 20;
/** Room for the way from an index entry to the first batch, and to the last. */
const HEADER_SEARCH_BYTES = 16 << 10;
const REPLAY_BYTES = 256 << 10;

/**
 * Finds whole batches from an offset on, within one segment. Empty batches are passed over while a record
 * follows them, because KafkaJS makes no progress on an answer that has only those.
 */
export function readLog(contents: LogContents, range: ReadRange): LogRead | undefined {
  const { offset, endOffset, keepsEmptyBatches = false } = range;
  if (offset >= endOffset) return undefined;
  for (let index = contents.segmentIndexOf(offset); index < contents.segments.length; index++) {
    const segment = contents.segments[index]!;
    const first = segment.find(
      IndexColumn.Offset,
      offset,
      (batch) =>
        batch.nextOffset > offset && (batch.recordCount > 0 || batch.nextOffset >= endOffset || keepsEmptyBatches),
    );
    if (first) return first.nextOffset > endOffset ? undefined : readFrom(segment, first, range);
  }
  return undefined;
}

function readFrom(segment: Segment, first: LocatedBatch, range: ReadRange): LogRead | undefined {
  const { endOffset, maxBytes, atLeastOneBatch } = range;
  if (first.size > maxBytes && !atLeastOneBatch) return undefined;

  const { position } = first;
  let readableEnd = segment.size;
  if (endOffset < segment.nextOffset) {
    readableEnd =
      segment.find(IndexColumn.Offset, endOffset, (batch) => batch.nextOffset > endOffset)?.position ?? readableEnd;
  }
  const limit = position + Math.max(maxBytes, first.size);
  const end =
    limit >= readableEnd
      ? readableEnd
      : segment.find(IndexColumn.Position, limit, (batch, start) => start + batch.size > limit)!.position;
  return {
    region: new FileRegion(segment, position, end - position),
    hasRecords: !first.isEmpty,
    hasMore: end < readableEnd || segment.nextOffset < endOffset,
  };
}

/** Loads what `readLog` would touch into the page cache. Undefined when it is there already. */
export function warmLog(
  contents: LogContents,
  offset: number,
  maxBytes: number,
  nowMs: number,
): Promise<void> | undefined {
  const segment = contents.segments[contents.segmentIndexOf(offset)]!;
  if (offset >= segment.nextOffset) return undefined;
  const warmBatches = (): Promise<void> | undefined => {
    const position = segment.floorPosition(IndexColumn.Offset, offset);
    const remaining = segment.size - position;
    if (remaining <= FRESH_BYTES && nowMs - segment.lastAppendMs < FRESH_MS) return undefined;
    return segment.file.warm(position, Math.min(remaining, maxBytes + HEADER_SEARCH_BYTES));
  };
  const index = segment.warmIndex(IndexColumn.Offset, offset);
  return index ? index.then(() => (contents.segments.includes(segment) ? warmBatches() : undefined)) : warmBatches();
}

/** Yields the batches between two offsets, without waiting for the device on the event loop. */
export async function* replayLog(contents: LogContents, startOffset: number, endOffset: number): AsyncGenerator<Batch> {
  for (let offset = startOffset; ;) {
    await warmLog(contents, offset, REPLAY_BYTES, Infinity);
    const read = readLog(contents, { offset, endOffset, maxBytes: REPLAY_BYTES, atLeastOneBatch: true });
    if (!read) return;
    for (const batch of batchesIn(read.region.read())) {
      offset = batch.nextOffset;
      yield batch;
    }
  }
}
