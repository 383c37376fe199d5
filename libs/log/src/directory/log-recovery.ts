import type { Logger } from '@millrace/service';
import { DamagedLogError } from '../errors.ts';
import type { JournalEntry } from '../journal/entries.ts';
import { LogContents } from '../partition/log-contents.ts';
import { KEEP_EVERYTHING, type PartitionId } from '../partition/settings.ts';
import {
  cleanedFileName,
  isOwnFileName,
  segmentBaseOffsets,
  segmentFileName,
  TOPIC_ID_FILE,
} from '../segments/file-names.ts';
import { LogFile } from '../segments/log-file.ts';
import type { PartitionFolder } from '../segments/partition-folder.ts';
import { scanBatches } from '../segments/scan.ts';
import type { LogSummary } from './checkpoint-file.ts';

export interface RecoveryContext {
  readonly logger: Logger;
  readonly nowMs: number;
  /** Whether unsynced writes may be gone. */
  readonly wasPowerLost: boolean;
  /** There is no checkpoint, so every segment is read, and gaps between offsets are compaction's. */
  readonly isRebuild: boolean;
}

/** Brings one log from its checkpoint to its last intact batch: `restoreFiles`, then `replay`, then `finish`. */
export class LogRecovery {
  readonly id: PartitionId;
  readonly #folder: PartitionFolder;
  readonly #summary: LogSummary | undefined;
  readonly #context: RecoveryContext;
  /** The files that may have grown since the checkpoint, by base offset. */
  readonly #tail = new Map<number, LogFile>();
  #contents: LogContents;
  #reservedOffset: number;

  constructor(id: PartitionId, folder: PartitionFolder, summary: LogSummary | undefined, context: RecoveryContext) {
    this.id = id;
    this.#folder = folder;
    this.#summary = summary;
    this.#context = context;
    this.#contents = new LogContents(folder, summary);
    this.#reservedOffset = summary?.reservedOffset ?? 0;
  }

  /** Completes the swaps that the checkpoint recorded, drops those that it did not, and checks what it vouches for. */
  async restoreFiles(): Promise<void> {
    const folder = this.#folder;
    if (!folder.exists) return;
    if (!this.#summary) folder.markNew();
    const { disk } = folder.pool;
    const names = new Set(disk.list(folder.path));
    const baseOffsets = segmentBaseOffsets(names);
    if (this.#context.isRebuild)
      this.#contents = new LogContents(folder, LogContents.emptySummary(baseOffsets[0] ?? 0));

    const { segments, active } = this.#contents;
    // An earlier try at this recovery may have cut the tail, and died before it synced that.
    if (this.#context.wasPowerLost) active.file.markNew();
    for (const segment of segments) {
      const { baseOffset, revision, file, index, size } = segment;
      const cleaned = cleanedFileName(baseOffset, revision);
      if (names.delete(cleaned)) disk.rename(`${folder.path}/${cleaned}`, file.path);
      names.delete(file.name);
      if (index.file.exists) names.delete(index.file.name);

      const found = disk.sizeOf(file.path) ?? 0;
      if (found < size) throw new DamagedLogError(file.path, `${size} bytes had been synced, but it has ${found}`);
      if (found > size && segment === active) this.#tailFile(baseOffset);
      else if (found > size) file.truncate(size);
    }
    for (const baseOffset of baseOffsets.filter((offset) => offset > active.baseOffset)) {
      names.delete(this.#tailFile(baseOffset).name);
    }
    for (const name of names) {
      if (isOwnFileName(name) && name !== TOPIC_ID_FILE) await this.#remove(`${folder.path}/${name}`);
    }
  }

  replay(entry: JournalEntry): void {
    if (entry.kind === 'reservation') {
      this.#reservedOffset = Math.max(this.#reservedOffset, entry.offset);
      return;
    }
    // What the checkpoint covers may since have been deleted, compacted or truncated, and must not come back.
    const { nextOffset, baseOffset } = this.#contents.active;
    if (entry.baseOffset < nextOffset || entry.segmentOffset < baseOffset) return;
    this.#tailFile(entry.segmentOffset).write([entry.bytes], entry.position);
  }

  /** Keeps the tail up to the first torn or missing batch. All that was acknowledged as durable lies before that. */
  async finish(): Promise<LogContents> {
    const contents = this.#contents;
    const { isRebuild, wasPowerLost, logger } = this.#context;
    for (const [baseOffset, file] of [...this.#tail].sort(([a], [b]) => a - b)) {
      file.close();
      const follows = isRebuild ? baseOffset >= contents.nextOffset : baseOffset === contents.nextOffset;
      if (baseOffset === contents.active.baseOffset || follows) {
        contents.roll(baseOffset);
        this.#scanActiveSegment();
      } else {
        logger.warn({ path: file.path }, 'Dropped a segment that follows writes that were never synced');
        await this.#remove(file.path);
      }
    }

    if (wasPowerLost) contents.lostUpTo = Math.max(contents.lostUpTo, this.#reservedOffset);
    return contents;
  }

  #scanActiveSegment(): void {
    const contents = this.#contents;
    const { active } = contents;
    const { nowMs, logger } = this.#context;
    active.file.create();
    const fileSize = this.#folder.pool.disk.sizeOf(active.file.path) ?? 0;
    for (const batch of scanBatches(active.file, active.size, fileSize)) {
      if (batch.baseOffset < contents.nextOffset) break;
      contents.extend(batch, nowMs, KEEP_EVERYTHING.indexIntervalBytes);
      contents.producers.remember(batch, nowMs, contents.nextOffset);
    }
    if (active.size === fileSize) return;
    logger.warn({ path: active.file.path, position: active.size, bytes: fileSize - active.size }, 'Cut a torn tail');
    active.file.truncate(active.size);
  }

  #tailFile(baseOffset: number): LogFile {
    let file = this.#tail.get(baseOffset);
    if (!file) this.#tail.set(baseOffset, (file = new LogFile(this.#folder, segmentFileName(baseOffset), false)));
    return file;
  }

  async #remove(path: string): Promise<void> {
    await this.#folder.pool.disk.remove(path);
    this.#folder.markUnsynced(this.#folder.path);
  }
}
