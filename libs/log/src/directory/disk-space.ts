import type { Clock, Logger } from '@millrace/service';
import { withFile, type Disk } from '../disk/disk.ts';
import { isOutOfSpace, StorageError } from '../errors.ts';

const MIN_RESERVE_BYTES = 1 << 20;
const RETRY_MS = 500;

/**
 * Holds a file of zeros, and gives it up when the disk fills. Appends are then refused, and the room is left for what
 * frees more: the checkpoint that retention needs, or the record that deletes a topic.
 */
export class DiskSpace {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #directory: string;
  readonly #reservePath: string;
  #wantedBytes = MIN_RESERVE_BYTES;
  #isFull = false;
  #isClosed = false;
  #restoring: Promise<void> | undefined;
  #cancelRetry: (() => void) | undefined;

  constructor(directory: string, { disk, clock, logger }: { disk: Disk; clock: Clock; logger: Logger }) {
    this.#disk = disk;
    this.#clock = clock;
    this.#logger = logger;
    this.#directory = directory;
    this.#reservePath = `${directory}/reserve`;
  }

  get isFull(): boolean {
    return this.#isFull;
  }

  /** Runs a write, which must be one that can be repeated. */
  write(write: () => void, mayUseReserve: boolean): void {
    if (this.#isFull && !mayUseReserve) throw new StorageError('the disk is full');
    try {
      write();
    } catch (error) {
      if (!this.noteFailure(error) || !mayUseReserve) throw error;
      write();
    }
  }

  /** Returns whether the error says that the disk is full, in which case the reserve is now free. */
  noteFailure(error: unknown): boolean {
    if (!isOutOfSpace(error)) return false;
    if (this.#disk.sizeOf(this.#reservePath)) {
      withFile(this.#disk.open(this.#reservePath, 'existing'), (file) => file.truncate(0));
    }
    this.#becomeFull();
    return true;
  }

  /** Makes sure, in the background, that the reserve has at least this size. */
  reserve(bytes: number): void {
    while (this.#wantedBytes < bytes) this.#wantedBytes *= 2;
    if (!this.#isFull && (this.#disk.sizeOf(this.#reservePath) ?? 0) < this.#wantedBytes) this.#restore();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelRetry?.();
    await this.#restoring;
  }

  #becomeFull(): void {
    if (!this.#isFull) this.#logger.error('The disk is full, so appends are refused until there is room');
    this.#isFull = true;
    if (this.#isClosed) return;
    this.#cancelRetry ??= this.#clock.after(RETRY_MS, () => {
      this.#cancelRetry = undefined;
      this.#restore();
    });
  }

  #restore(): void {
    if (this.#isClosed) return;
    this.#restoring ??= this.#allocate()
      .catch((error: unknown) => {
        if (this.noteFailure(error)) return;
        this.#logger.warn({ error }, 'Could not set disk space aside');
        this.#isFull = false;
      })
      .finally(() => (this.#restoring = undefined));
  }

  async #allocate(): Promise<void> {
    if (this.#disk.spaceOf(this.#directory).usableBytes < 2 * this.#wantedBytes) return this.#becomeFull();
    await this.#disk.allocate(this.#reservePath, this.#wantedBytes);
    if (this.#isFull) this.#logger.info('The disk has room again');
    this.#isFull = false;
  }
}
