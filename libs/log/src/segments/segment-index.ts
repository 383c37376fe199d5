import { crc32c, NO_TIMESTAMP } from '@millrace/records';
import { systemErrorCode } from '../errors.ts';
import { lastIndexWhere } from '../search.ts';
import type { LogFile } from './log-file.ts';

/** An entry describes the start of a batch. No column ever falls, so each can be searched. */
export const IndexColumn = {
  Offset: 0,
  Position: 1,
  /** The largest timestamp before the batch. */
  EarlierTimestamp: 2,
} as const;
export type IndexColumn = (typeof IndexColumn)[keyof typeof IndexColumn];

const COLUMNS = 3;
const CHECKSUM_AT = COLUMNS * 8;
export const INDEX_ENTRY_BYTES = CHECKSUM_AT + 4;

const storedEntry = Buffer.allocUnsafeSlow(INDEX_ENTRY_BYTES);
const checkedPart = storedEntry.subarray(0, CHECKSUM_AT);

export class DamagedIndexError extends Error {}

/**
 * A segment's sparse index by offset and by time. The newest entries are in memory, where consumers at the end of the
 * log find them; older ones are searched in the file, so that memory does not grow with the log.
 */
export class SegmentIndex {
  readonly file: LogFile;
  #savedCount: number;
  /** The entries from `#firstRecent` on, column after column. */
  #recent: number[] = [];
  #firstRecent: number;

  constructor(file: LogFile, savedCount: number) {
    this.file = file;
    this.#savedCount = this.#firstRecent = savedCount;
  }

  get count(): number {
    return this.#firstRecent + this.#recent.length / COLUMNS;
  }

  get savedCount(): number {
    return this.#savedCount;
  }

  add(offset: number, position: number, earlierTimestamp: number): void {
    this.#recent.push(offset, position, earlierTimestamp);
  }

  /** The position of the last indexed batch whose column is at most `limit`, or the start of the segment. */
  floorPosition(column: IndexColumn, limit: number): number {
    const found = this.#floorEntry(column, limit);
    return found < 0 ? 0 : this.#valueOf(found, IndexColumn.Position);
  }

  /** Drops the entries from the position on. Returns the largest timestamp before the last entry that is left. */
  truncate(position: number): number {
    const count = this.#floorEntry(IndexColumn.Position, position - 1) + 1;
    const earlierTimestamp = count === 0 ? NO_TIMESTAMP : this.#valueOf(count - 1, IndexColumn.EarlierTimestamp);
    this.#recent.length = Math.max(count - this.#firstRecent, 0) * COLUMNS;
    this.#firstRecent = Math.min(this.#firstRecent, count);
    this.#savedCount = Math.min(this.#savedCount, count);
    return earlierTimestamp;
  }

  /** Undefined when `floorPosition` would not wait for the device. */
  warm(column: IndexColumn, limit: number): Promise<void> | undefined {
    if (this.#isRecent(column, limit)) return undefined;
    return this.#usingFile(() => this.file.warm(0, this.#firstRecent * INDEX_ENTRY_BYTES));
  }

  /** Writes the new entries, and keeps only the last `keepCount` in memory. */
  save(keepCount: number): void {
    const unsaved = this.#recent.slice((this.#savedCount - this.#firstRecent) * COLUMNS);
    if (unsaved.length > 0) {
      const bytes = Buffer.allocUnsafe((unsaved.length / COLUMNS) * INDEX_ENTRY_BYTES);
      for (let entry = 0; entry * COLUMNS < unsaved.length; entry++) {
        for (let column = 0; column < COLUMNS; column++) {
          storedEntry.writeDoubleBE(unsaved[entry * COLUMNS + column]!, column * 8);
        }
        storedEntry.writeUInt32BE(crc32c(checkedPart), CHECKSUM_AT);
        bytes.set(storedEntry, entry * INDEX_ENTRY_BYTES);
      }
      this.#usingFile(() => this.file.write([bytes], this.#savedCount * INDEX_ENTRY_BYTES));
      this.#savedCount = this.count;
    }
    const firstKept = Math.max(this.#firstRecent, this.#savedCount - keepCount);
    this.#recent = this.#recent.slice((firstKept - this.#firstRecent) * COLUMNS);
    this.#firstRecent = firstKept;
  }

  clear(): void {
    this.#recent = [];
    this.#savedCount = this.#firstRecent = 0;
    this.file.create();
  }

  #isRecent(column: IndexColumn, limit: number): boolean {
    return this.#recent.length > 0 && this.#recent[column]! <= limit;
  }

  #floorEntry(column: IndexColumn, limit: number): number {
    const [first, end] = this.#isRecent(column, limit) ? [this.#firstRecent, this.count] : [0, this.#firstRecent];
    return first + lastIndexWhere(end - first, (entry) => this.#valueOf(first + entry, column) <= limit);
  }

  #valueOf(entry: number, column: IndexColumn): number {
    if (entry >= this.#firstRecent) return this.#recent[(entry - this.#firstRecent) * COLUMNS + column]!;
    const size = this.#usingFile(() => this.file.handle.read(storedEntry, entry * INDEX_ENTRY_BYTES));
    if (size < INDEX_ENTRY_BYTES || storedEntry.readUInt32BE(CHECKSUM_AT) !== crc32c(checkedPart)) {
      throw new DamagedIndexError(this.file.path);
    }
    return storedEntry.readDoubleBE(column * 8);
  }

  #usingFile<Result>(use: () => Result): Result {
    try {
      return use();
    } catch (error) {
      throw systemErrorCode(error) === 'ENOENT' ? new DamagedIndexError(this.file.path) : error;
    }
  }
}
