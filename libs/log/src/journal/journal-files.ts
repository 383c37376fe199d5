import { dirname } from 'node:path';
import type { Disk, DiskFile } from '../disk/disk.ts';
import { SyncError } from '../errors.ts';
import { BLOCK_BYTES } from './frames.ts';

const MAX_FILE_BYTES = 4 << 20;
const MIN_FILE_COUNT = 4;
const MAX_SPARE_FILES = 4;
/** The last of the disk is better spent on records. */
const FREE_FILES_TO_GROW = 8;

export interface JournalFilesOptions {
  readonly disk: Disk;
  readonly path: string;
  readonly maxBytes: number;
  readonly fail: (error: unknown) => void;
}

/**
 * The journal's space: files of one size, filled with zeros in advance so that syncing one changes no metadata.
 * They are added in the background as the load asks for them, and used again and again.
 */
export class JournalFiles {
  readonly fileBytes: number;
  readonly maxCount: number;
  readonly #options: JournalFilesOptions;
  readonly #all: DiskFile[] = [];
  readonly #free: DiskFile[] = [];
  #growing: Promise<void> | undefined;
  #isClosed = false;

  constructor(options: JournalFilesOptions) {
    this.#options = options;
    const blocks = Math.floor(options.maxBytes / MIN_FILE_COUNT / BLOCK_BYTES);
    this.fileBytes = Math.min(blocks * BLOCK_BYTES, MAX_FILE_BYTES);
    this.maxCount = blocks === 0 ? 0 : Math.floor(options.maxBytes / this.fileBytes);
  }

  /** Takes over the files of the last run. No checkpoint may need their frames any more. */
  async open(): Promise<void> {
    const { disk, path } = this.#options;
    if (this.maxCount === 0) return;
    disk.makeDirectory(path);
    const kept: string[] = [];
    while (kept.length < this.maxCount && disk.sizeOf(this.#pathOf(kept.length)) === this.fileBytes) {
      kept.push(this.#pathOf(kept.length));
    }
    for (const name of disk.list(path)) if (!kept.includes(`${path}/${name}`)) await disk.remove(`${path}/${name}`);
    await disk.sync([...kept, path, dirname(path)]);
    for (const file of kept) this.#add(file);
    this.#grow();
  }

  /** Undefined when every file is in use. */
  take(): DiskFile | undefined {
    const file = this.#free.pop();
    this.#grow();
    return file;
  }

  giveBack(file: DiskFile): void {
    this.#free.push(file);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#growing;
    for (const file of this.#all) file.close();
  }

  #grow(): void {
    const usedCount = this.#all.length - this.#free.length;
    const wantedSpares = Math.max(1, Math.min(usedCount, MAX_SPARE_FILES));
    const isEnough = this.#free.length >= wantedSpares || this.#all.length >= this.maxCount;
    if (isEnough || this.#growing || this.#isClosed) return;
    const { disk, path } = this.#options;
    if (disk.spaceOf(path).usableBytes < FREE_FILES_TO_GROW * this.fileBytes) return;
    this.#growing = this.#allocate(this.#pathOf(this.#all.length)).then((hasGrown) => {
      this.#growing = undefined;
      if (hasGrown) this.#grow();
    });
  }

  async #allocate(path: string): Promise<boolean> {
    const { disk } = this.#options;
    try {
      await disk.allocate(path, this.fileBytes);
      await disk.sync([path, this.#options.path]);
      this.#add(path);
      return true;
    } catch (error) {
      // For any other reason, such as a full disk, the journal just stays smaller for now.
      if (error instanceof SyncError) this.#options.fail(error);
      await disk.remove(path).catch(this.#options.fail);
      return false;
    }
  }

  #add(path: string): void {
    const file = this.#options.disk.open(path, 'existing');
    this.#all.push(file);
    this.#free.push(file);
  }

  #pathOf(index: number): string {
    return `${this.#options.path}/${index}.journal`;
  }
}
