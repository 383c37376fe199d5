import { filterBatch, forEachRecord, type Batch, type LogRecord } from '@millrace/records';
import type { Disk } from '../disk/disk.ts';
import { cleanedFileName } from '../segments/file-names.ts';
import { FilePool } from '../segments/file-pool.ts';
import { LogFile } from '../segments/log-file.ts';
import { PartitionFolder } from '../segments/partition-folder.ts';
import { scanIntactBatches } from '../segments/scan.ts';
import { Segment, type SegmentSummary } from '../segments/segment.ts';

/** Jobs are plain data, so that they can go to another thread. */
export interface SourceSegments {
  readonly folderPath: string;
  readonly sources: readonly (SegmentSummary & { readonly fileName: string })[];
}

export interface MapKeysJob extends SourceSegments {
  readonly firstDirtyOffset: number;
  readonly maxMemoryBytes: number;
}

export interface RewriteJob extends SourceSegments {
  readonly startOffset: number;
  /** Where `mapKeys` stopped. Later batches are copied as they are. */
  readonly endOffset: number;
  /** The base offsets of batches that stay even when empty, for what their headers tell a replica that copies them. */
  readonly neededBatches: readonly number[];
  readonly nowMs: number;
  readonly deleteRetentionMs: number;
  readonly indexIntervalBytes: number;
}

/** Whatever a producer was once allowed to append must be readable. */
const MAX_DECOMPRESSED_BYTES = 2 ** 31 - 1;
const MAP_ENTRY_OVERHEAD_BYTES = 80;
/** A Map holds about 16 million entries. */
const MAX_KEYS = 10_000_000;
const WRITE_BYTES = 1 << 20;

/** The blocking part of compaction. It reads closed segments and writes new files, and changes nothing else. */
export class SegmentCleaner {
  readonly #disk: Disk;
  /** Whole keys and not hashes, so that no collision can drop a record. */
  #latestOffsets: Map<string, number> | undefined;

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** Learns the latest offset of each key, for as many batches as memory allows. Returns the offset that it reached. */
  mapKeys(job: MapKeysJob): number {
    const latestOffsets = (this.#latestOffsets = new Map<string, number>());
    let memoryBytes = 0;
    let endOffset = job.firstDirtyOffset;
    this.#withFolder(job, (folder) => {
      for (const batch of batchesOf(folder, job)) {
        if (batch.nextOffset <= endOffset) continue;
        if (memoryBytes >= job.maxMemoryBytes || latestOffsets.size >= MAX_KEYS) return;
        forEachRecord(batch, MAX_DECOMPRESSED_BYTES, ({ key, offset }) => {
          if (!key) return;
          const knownCount = latestOffsets.size;
          latestOffsets.set(key.toString('latin1'), offset);
          if (latestOffsets.size > knownCount) memoryBytes += key.length + MAP_ENTRY_OVERHEAD_BYTES;
        });
        endOffset = batch.nextOffset;
      }
    });
    return endOffset;
  }

  /** Writes what the sources should keep to one new segment. The next checkpoint syncs it. */
  rewrite(job: RewriteJob): SegmentSummary {
    const first = job.sources[0]!;
    const { baseOffset } = first;
    const revision = first.revision + 1;
    return this.#withFolder(job, (folder) => {
      const output = new Segment(
        folder,
        Segment.emptySummary(baseOffset, revision),
        cleanedFileName(baseOffset, revision),
      );
      let unwritten: Buffer[] = [];
      let writtenSize = 0;
      const write = (): void => {
        if (unwritten.length > 0) output.file.write(unwritten, writtenSize);
        [unwritten, writtenSize] = [[], output.size];
      };

      for (const { batch, hasTombstone } of this.#survivors(folder, job)) {
        // A copy, so that a few small survivors do not hold on to every window that they were read in.
        unwritten.push(Buffer.from(batch.bytes));
        output.extend(batch, first.firstAppendMs, job.indexIntervalBytes);
        if (hasTombstone) output.deleteHorizonMs = Math.min(output.deleteHorizonMs ?? Infinity, batch.deleteHorizonMs!);
        if (output.size - writtenSize >= WRITE_BYTES) write();
      }
      write();
      if (output.size > 0) output.file.truncate(output.size);
      output.lastAppendMs = job.sources.at(-1)!.lastAppendMs;
      output.saveIndex(0);
      return output.summary;
    });
  }

  *#survivors(folder: PartitionFolder, job: RewriteJob): Generator<{ batch: Batch; hasTombstone: boolean }> {
    const { startOffset, endOffset, nowMs } = job;
    const neededBatches = new Set(job.neededBatches);
    const latestOffsets = this.#latestOffsets;
    if (!latestOffsets) throw new Error('The keys must be mapped before a segment is rewritten.');
    const options = { maxDecompressedBytes: MAX_DECOMPRESSED_BYTES, deleteHorizonMs: nowMs + job.deleteRetentionMs };
    for (const original of batchesOf(folder, job)) {
      if (original.nextOffset <= startOffset) continue;
      if (original.baseOffset >= endOffset) {
        yield { batch: original, hasTombstone: false };
        continue;
      }

      const keepsTombstones = (original.deleteHorizonMs ?? Infinity) > nowMs;
      let hasTombstone = false;
      const keep = ({ key, value, offset }: LogRecord): boolean => {
        // Records without a key, from before the topic was compacted, go as they do in Kafka.
        if (key === null || offset < (latestOffsets.get(key.toString('latin1')) ?? offset)) return false;
        if (value !== null) return true;
        hasTombstone ||= keepsTombstones;
        return keepsTombstones;
      };
      const batch = filterBatch(original, keep, options);
      // The round's last batch stays too, so that a consumer always finds its way to the end.
      const isNeeded = batch.nextOffset === endOffset || neededBatches.has(batch.baseOffset);
      if (batch.recordCount > 0 || isNeeded) yield { batch, hasTombstone };
    }
  }

  #withFolder<Result>({ folderPath }: SourceSegments, use: (folder: PartitionFolder) => Result): Result {
    const pool = new FilePool(this.#disk, 8);
    try {
      return use(new PartitionFolder(pool, folderPath, '', true));
    } finally {
      pool.closeAll();
    }
  }
}

function* batchesOf(folder: PartitionFolder, { sources }: SourceSegments): Generator<Batch> {
  for (const { fileName, size } of sources) yield* scanIntactBatches(new LogFile(folder, fileName, true), size);
}
