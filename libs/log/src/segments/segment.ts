import { NO_TIMESTAMP, type Batch } from '@millrace/records';
import { indexFileName, segmentFileName } from './file-names.ts';
import { LogFile } from './log-file.ts';
import type { PartitionFolder } from './partition-folder.ts';
import { findBatch, scanIntactBatches, type BatchTest, type LocatedBatch } from './scan.ts';
import { DamagedIndexError, SegmentIndex, IndexColumn } from './segment-index.ts';

/** What a checkpoint records of a segment, so that a start need not read it. */
export interface SegmentSummary {
  baseOffset: number;
  nextOffset: number;
  revision: number;
  size: number;
  indexEntries: number;
  maxTimestamp: number;
  /** By the broker's clock, which producers cannot set. */
  firstAppendMs: number;
  lastAppendMs: number;
  /** When the first of its tombstones may go. */
  deleteHorizonMs?: number;
}

const REBUILT_INDEX_INTERVAL_BYTES = 4096;

/** One file of batches with its index. Bytes below `size` never change. */
export class Segment {
  readonly baseOffset: number;
  readonly revision: number;
  readonly file: LogFile;
  readonly index: SegmentIndex;
  nextOffset: number;
  size: number;
  maxTimestamp: number;
  firstAppendMs: number;
  lastAppendMs: number;
  deleteHorizonMs: number | undefined;
  /** Regions of the file that wait to be sent. The file outlives them. */
  readerCount = 0;
  /** A truncation has left bytes in the file past `size`. */
  hasExcess = false;
  #lastIndexedPosition = 0;

  constructor(folder: PartitionFolder, summary: SegmentSummary, fileName = segmentFileName(summary.baseOffset)) {
    const { baseOffset, revision, size, indexEntries } = summary;
    this.baseOffset = baseOffset;
    this.revision = revision;
    this.file = new LogFile(folder, fileName, size > 0);
    this.index = new SegmentIndex(
      new LogFile(folder, indexFileName(baseOffset, revision), indexEntries > 0),
      indexEntries,
    );
    this.nextOffset = summary.nextOffset;
    this.size = size;
    this.maxTimestamp = summary.maxTimestamp;
    this.firstAppendMs = summary.firstAppendMs;
    this.lastAppendMs = summary.lastAppendMs;
    this.deleteHorizonMs = summary.deleteHorizonMs;
  }

  static emptySummary(baseOffset: number, revision = 0): SegmentSummary {
    const times = { maxTimestamp: NO_TIMESTAMP, firstAppendMs: 0, lastAppendMs: 0 };
    return { baseOffset, nextOffset: baseOffset, revision, size: 0, indexEntries: 0, ...times };
  }

  get summary(): SegmentSummary {
    const { baseOffset, nextOffset, revision, size, maxTimestamp, firstAppendMs, lastAppendMs, deleteHorizonMs } = this;
    const times = { maxTimestamp, firstAppendMs, lastAppendMs, deleteHorizonMs };
    return { baseOffset, nextOffset, revision, size, indexEntries: this.index.savedCount, ...times };
  }

  /** The time that retention and compaction count from. A timestamp in the future cannot hold them up. */
  get newestMs(): number {
    return this.maxTimestamp < 0 ? this.lastAppendMs : Math.min(this.maxTimestamp, this.lastAppendMs);
  }

  /** Takes in a batch that the file now holds at `size`. */
  extend(batch: Batch, nowMs: number, indexIntervalBytes: number): void {
    if (this.size === 0) this.firstAppendMs = nowMs;
    this.#addToIndex(batch, this.size, this.maxTimestamp, indexIntervalBytes);
    this.size += batch.size;
    this.nextOffset = batch.nextOffset;
    this.maxTimestamp = Math.max(this.maxTimestamp, batch.maxTimestamp);
    this.lastAppendMs = nowMs;
  }

  /**
   * Drops the batches that end after the offset. The kernel may still be sending their pages, so the file stays as it
   * is for now, and nothing is appended to it again.
   */
  truncate(offset: number): void {
    const size = this.find(IndexColumn.Offset, offset, (batch) => batch.nextOffset > offset)?.position ?? this.size;
    if (size === this.size) return;
    this.maxTimestamp = this.#usingIndex(() => this.index.truncate(size));
    this.size = size;
    this.hasExcess = true;
    this.nextOffset = this.baseOffset;
    this.find(IndexColumn.Position, size, (batch) => {
      this.nextOffset = batch.nextOffset;
      this.maxTimestamp = Math.max(this.maxTimestamp, batch.maxTimestamp);
      return false;
    });
  }

  /** The first batch that passes the test, looking from the last index entry whose column is at most `limit`. */
  find(column: IndexColumn, limit: number, test: BatchTest): LocatedBatch | undefined {
    return findBatch(this.file, this.floorPosition(column, limit), this.size, test);
  }

  floorPosition(column: IndexColumn, limit: number): number {
    return this.#usingIndex(() => this.index.floorPosition(column, limit));
  }

  warmIndex(column: IndexColumn, limit: number): Promise<void> | undefined {
    return this.#usingIndex(() => this.index.warm(column, limit));
  }

  saveIndex(keepCount: number): void {
    this.#usingIndex(() => this.index.save(keepCount));
  }

  close(): void {
    this.file.close();
    this.index.file.close();
  }

  #addToIndex(batch: Batch, position: number, earlierTimestamp: number, intervalBytes: number): void {
    if (position - this.#lastIndexedPosition <= intervalBytes) return;
    this.index.add(batch.baseOffset, position, earlierTimestamp);
    this.#lastIndexedPosition = position;
  }

  #usingIndex<Result>(use: () => Result): Result {
    try {
      return use();
    } catch (error) {
      if (!(error instanceof DamagedIndexError)) throw error;
      this.#rebuildIndex();
      return use();
    }
  }

  #rebuildIndex(): void {
    this.index.clear();
    this.#lastIndexedPosition = 0;
    let position = 0;
    let earlierTimestamp = NO_TIMESTAMP;
    for (const batch of scanIntactBatches(this.file, this.size)) {
      this.#addToIndex(batch, position, earlierTimestamp, REBUILT_INDEX_INTERVAL_BYTES);
      position += batch.size;
      earlierTimestamp = Math.max(earlierTimestamp, batch.maxTimestamp);
    }
  }
}
