import type { PartitionLog } from '../partition/partition-log.ts';
import type { CompactionSettings } from '../partition/settings.ts';
import { cleanedFileName, indexFileName, segmentFileName } from '../segments/file-names.ts';
import type { Segment, SegmentSummary } from '../segments/segment.ts';
import type { MapKeysJob, RewriteJob, SourceSegments } from './segment-cleaner.ts';

/** A SegmentCleaner, wherever it runs. */
export interface Cleaner {
  mapKeys(job: MapKeysJob): Promise<number>;
  rewrite(job: RewriteJob): Promise<SegmentSummary>;
  /** Says that the mapped keys are no longer needed. */
  rest(): void;
}

export interface CompactionRound {
  readonly cleaner: Cleaner;
  readonly maxMemoryBytes: number;
  readonly nowMs: number;
  /** Called after each swap with the bytes that now wait for a checkpoint. Resolves to whether to go on. */
  readonly onSwap: (replacedBytes: number) => Promise<boolean>;
}

/** The segments to compact now: none, unless enough of the log is dirty or a deadline has passed. */
export function segmentsToCompact(log: PartitionLog, settings: CompactionSettings, nowMs: number): Segment[] {
  const { contents, highWatermark } = log;
  const isOverdue = ({ size, firstAppendMs }: Segment): boolean =>
    size > 0 && nowMs - firstAppendMs > settings.maxLagMs;
  if (isOverdue(contents.active)) contents.roll();
  // The files of the last round are about to be renamed.
  if (contents.segments.some(({ file, baseOffset }) => file.name !== segmentFileName(baseOffset))) return [];

  const isOffLimits = (segment: Segment): boolean =>
    segment === contents.active || segment.nextOffset > highWatermark || nowMs - segment.newestMs < settings.minLagMs;
  const cleanable = contents.segments.slice(0, contents.segments.findIndex(isOffLimits));
  const dirty = cleanable.filter(({ nextOffset }) => nextOffset > contents.firstDirtyOffset);
  const isDirtyEnough = dirty.length > 0 && sizeOf(dirty) >= settings.minDirtyRatio * sizeOf(cleanable);
  const hasExpiredTombstones = cleanable.some(({ deleteHorizonMs = Infinity }) => deleteHorizonMs <= nowMs);
  return isDirtyEnough || dirty.some(isOverdue) || hasExpiredTombstones ? cleanable : [];
}

/** Rewrites the segments from the oldest on, so that no tombstone can go before the values that it deletes. */
export async function compact(
  log: PartitionLog,
  settings: CompactionSettings,
  segments: readonly Segment[],
  { cleaner, maxMemoryBytes, nowMs, onSwap }: CompactionRound,
): Promise<void> {
  const { contents } = log;
  const { folder, firstDirtyOffset, truncationCount } = contents;
  const folderPath = folder.path;
  const jobFor = (sources: readonly Segment[]): SourceSegments => ({
    folderPath,
    sources: sources.map(({ summary, file }) => ({ ...summary, fileName: file.name })),
  });
  // Retention, DeleteRecords, a truncation or the topic's deletion may take segments away meanwhile.
  const areInLog = (sources: readonly Segment[]): boolean =>
    !log.isClosed && contents.truncationCount === truncationCount && contents.segments.includes(sources[0]!);
  const unlessRemoved = async <Result>(
    sources: readonly Segment[],
    work: Promise<Result>,
  ): Promise<Result | undefined> => {
    try {
      return await work;
    } catch (error) {
      if (areInLog(sources)) throw error;
      return undefined;
    }
  };

  const dirty = segments.filter(({ nextOffset }) => nextOffset > firstDirtyOffset);
  const endOffset = await unlessRemoved(
    segments,
    cleaner.mapKeys({ ...jobFor(dirty), firstDirtyOffset, maxMemoryBytes }),
  );
  if (endOffset === undefined) return;

  const rules = {
    endOffset,
    nowMs,
    startOffset: contents.startOffset,
    neededBatches: [
      ...contents.producers.lastBatchOffsets,
      ...contents.epochs.all.map(({ startOffset }) => startOffset),
    ],
    deleteRetentionMs: settings.deleteRetentionMs,
    indexIntervalBytes: log.settings.indexIntervalBytes,
  };
  const mapped = segments.filter(({ baseOffset }) => baseOffset < endOffset);
  for (const sources of groupBySize(mapped, log.settings.segmentBytes)) {
    if (!areInLog(sources)) return;
    let isSwapped = false;
    try {
      const cleaned = await unlessRemoved(sources, cleaner.rewrite({ ...jobFor(sources), ...rules }));
      if (!cleaned || !areInLog(sources)) return;
      contents.replace(sources, cleaned);
      isSwapped = true;
    } finally {
      const { baseOffset, revision } = sources[0]!;
      const unused = isSwapped
        ? []
        : [cleanedFileName(baseOffset, revision + 1), indexFileName(baseOffset, revision + 1)];
      for (const name of unused) await folder.pool.disk.remove(`${folderPath}/${name}`);
    }
    if (!(await onSwap(sizeOf(sources)))) return;
  }
  if (contents.truncationCount === truncationCount) contents.firstDirtyOffset = endOffset;
}

/** Neighbours that fit in one segment are merged, so that a compacted log does not become many tiny files. */
function groupBySize(segments: readonly Segment[], maxBytes: number): Segment[][] {
  const groups: Segment[][] = [];
  let room = -1;
  for (const segment of segments) {
    if (segment.size > room) {
      groups.push([]);
      room = maxBytes;
    }
    groups.at(-1)!.push(segment);
    room -= segment.size;
  }
  return groups;
}

const sizeOf = (segments: readonly Segment[]): number => segments.reduce((sum, { size }) => sum + size, 0);
