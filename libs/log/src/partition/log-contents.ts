import type { Batch } from '@millrace/records';
import { lastIndexWhere } from '../search.ts';
import { cleanedFileName } from '../segments/file-names.ts';
import type { PartitionFolder } from '../segments/partition-folder.ts';
import { Segment, type SegmentSummary } from '../segments/segment.ts';
import { LeaderEpochs, type EpochStart } from './leader-epochs.ts';
import { ProducerStates, type ProducerSummary } from './producer-states.ts';

export interface ContentsSummary {
  readonly startOffset: number;
  readonly firstDirtyOffset: number;
  readonly highWatermark: number;
  readonly lostUpTo: number;
  readonly segments: readonly SegmentSummary[];
  readonly epochs: readonly EpochStart[];
  readonly producers: readonly ProducerSummary[];
}

/**
 * What a partition's files hold. Retention and compaction change it in memory at once; the files that they
 * replace stay in place until a checkpoint has recorded the change, so a crash shows the old state or the new.
 */
export class LogContents {
  readonly folder: PartitionFolder;
  readonly epochs: LeaderEpochs;
  readonly producers: ProducerStates;
  /** In offset order, and never empty. The last one takes the appends. */
  readonly segments: Segment[];
  /** Segments that have left the log, and whose files wait for a checkpoint. */
  readonly obsolete: Segment[] = [];
  /** Former segments whose files are still being sent, or wait out their delay. */
  readonly discarded = new Set<Segment>();
  startOffset: number;
  /** Compaction has dealt with all records below it. */
  firstDirtyOffset: number;
  /** What lies below it is on every in-sync replica. Retention and compaction touch nothing else. */
  highWatermark: number;
  /** Offsets below it may have been read before a power loss took their records. */
  lostUpTo: number;
  truncationCount = 0;

  constructor(folder: PartitionFolder, summary = LogContents.emptySummary(0)) {
    this.folder = folder;
    this.epochs = new LeaderEpochs(summary.epochs);
    this.producers = new ProducerStates(summary.producers);
    this.segments = summary.segments.map((segment) => new Segment(folder, segment));
    this.startOffset = summary.startOffset;
    this.firstDirtyOffset = summary.firstDirtyOffset;
    this.highWatermark = summary.highWatermark;
    this.lostUpTo = summary.lostUpTo;
  }

  static emptySummary(startOffset: number): ContentsSummary {
    return {
      startOffset,
      firstDirtyOffset: 0,
      highWatermark: startOffset,
      lostUpTo: 0,
      segments: [Segment.emptySummary(startOffset)],
      epochs: [],
      producers: [],
    };
  }

  get summary(): ContentsSummary {
    const { startOffset, firstDirtyOffset, highWatermark, lostUpTo, epochs, producers } = this;
    const segments = this.segments.map((segment) => segment.summary);
    return {
      startOffset,
      firstDirtyOffset,
      highWatermark,
      lostUpTo,
      segments,
      epochs: epochs.all,
      producers: producers.summaries,
    };
  }

  get active(): Segment {
    return this.segments[this.segments.length - 1]!;
  }

  get nextOffset(): number {
    return this.active.nextOffset;
  }

  get size(): number {
    return this.segments.reduce((sum, segment) => sum + segment.size, 0);
  }

  /** Where in `segments` to begin looking for an offset. */
  segmentIndexOf(offset: number): number {
    const { segments } = this;
    const found = lastIndexWhere(segments.length, (index) => segments[index]!.baseOffset <= offset);
    return Math.max(found, 0);
  }

  /** Takes in a batch that now lies at the end of the active segment's file. */
  extend(batch: Batch, nowMs: number, indexIntervalBytes: number): void {
    this.epochs.observe(batch.partitionLeaderEpoch, batch.baseOffset);
    this.active.extend(batch, nowMs, indexIntervalBytes);
  }

  roll(baseOffset = this.nextOffset): void {
    if (baseOffset === this.active.baseOffset) return;
    this.segments.push(new Segment(this.folder, Segment.emptySummary(baseOffset)));
  }

  advanceStart(offset: number): void {
    if (offset <= this.startOffset) return;
    this.startOffset = offset;
    this.epochs.forgetBefore(offset);
    if (offset === this.nextOffset) this.roll();
    this.obsolete.push(...this.segments.splice(0, this.segmentIndexOf(offset)));
  }

  /** Drops the batches that end after the offset. Later appends go to a new file. */
  truncateTo(offset: number): void {
    const index = this.segmentIndexOf(offset);
    const last = this.segments[index]!;
    last.truncate(offset);
    const nextOffset = Math.min(last.nextOffset, offset);
    if (nextOffset <= this.startOffset) return this.restartAt(Math.min(offset, this.startOffset));
    this.#continueAt(nextOffset, last.size > 0 ? index + 1 : index);
  }

  /** Drops everything. */
  restartAt(offset: number): void {
    this.#continueAt(offset, 0);
    this.startOffset = this.highWatermark = offset;
  }

  /** Puts a segment that compaction wrote in the place of the neighbours that it was made from. */
  replace(sources: readonly Segment[], summary: SegmentSummary): void {
    const cleaned = new Segment(this.folder, summary, cleanedFileName(summary.baseOffset, summary.revision));
    cleaned.file.markNew();
    cleaned.index.file.markNew();
    const replacement = summary.size > 0 ? [cleaned] : [];
    this.obsolete.push(...this.segments.splice(this.segments.indexOf(sources[0]!), sources.length, ...replacement));
  }

  #continueAt(offset: number, keptSegmentCount: number): void {
    const empty = new Segment(this.folder, Segment.emptySummary(offset));
    this.obsolete.push(...this.segments.splice(keptSegmentCount, Infinity, empty));
    const keptOffset = keptSegmentCount === 0 ? 0 : offset;
    this.epochs.forgetFrom(keptOffset);
    this.producers.rollBackTo(keptOffset);
    this.firstDirtyOffset = Math.min(this.firstDirtyOffset, keptOffset);
    this.highWatermark = Math.min(this.highWatermark, offset);
    this.truncationCount++;
  }
}
