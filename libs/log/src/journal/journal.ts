import type { DiskFile } from '../disk/disk.ts';
import type { PartitionId } from '../partition/settings.ts';
import { SharedTask } from '../shared-task.ts';
import { encodeEntry, entrySize, reservationAsWrite, type JournaledWrite } from './entries.ts';
import { FRAME_HEADER_BYTES, sealFrame, type JournalPosition } from './frames.ts';
import type { JournalFiles } from './journal-files.ts';

export interface JournalOptions {
  readonly files: JournalFiles;
  readonly generation: number;
  /** Runs a sync. If that fails, the directory is stopped and the promise never settles. */
  readonly guardSync: (sync: () => Promise<unknown>) => Promise<void>;
  readonly onHalfFull: () => void;
}

interface UsedFile {
  readonly file: DiskFile;
  /** The sequence after its last frame. */
  endSequence: number;
}

/** A copy of the durable writes to all partitions of a directory, so that one sync covers them all. */
export class Journal {
  readonly #options: JournalOptions;
  readonly #groupCommit = new SharedTask(() => this.#options.guardSync(() => this.#sync()));
  /** Oldest first. Frames go to the last. */
  readonly #used: UsedFile[] = [];
  readonly #unsynced = new Set<DiskFile>();
  readonly #frame: Buffer;
  #frameSize = FRAME_HEADER_BYTES;
  #position: number;
  #sequence = 0;
  #syncedSequence = 0;
  #writeFailure: { error: unknown } | undefined;
  syncCount = 0;

  constructor(options: JournalOptions) {
    this.#options = options;
    this.#frame = Buffer.allocUnsafeSlow(options.files.fileBytes);
    this.#position = options.files.fileBytes;
  }

  /** Resolves when the entry is on disk. Undefined when the journal has no room for it. */
  addWrite(id: PartitionId, write: JournaledWrite): Promise<void> | undefined {
    if (!this.#makeRoom(entrySize(write))) return undefined;
    this.#frameSize = encodeEntry(this.#frame, this.#frameSize, id, write);
    return this.#groupCommit.request();
  }

  addReservation(id: PartitionId, offset: number): Promise<void> | undefined {
    return this.addWrite(id, reservationAsWrite(offset));
  }

  /** Separates the entries so far from all later ones. */
  cut(): JournalPosition {
    this.#writeFrame();
    return { generation: this.#options.generation, sequence: this.#sequence };
  }

  /** Frees the files that hold only frames from before a checkpoint. */
  releaseBefore({ sequence }: JournalPosition): void {
    while (this.#used.length > 1 && this.#used[0]!.endSequence <= sequence) {
      this.#options.files.giveBack(this.#used.shift()!.file);
    }
  }

  get idle(): Promise<void> {
    return this.#groupCommit.idle;
  }

  #makeRoom(size: number): boolean {
    const { files } = this.#options;
    if (this.#position + this.#frameSize + size <= files.fileBytes) return true;
    if (FRAME_HEADER_BYTES + size > files.fileBytes) return false;

    if (this.#used.length * 2 >= files.maxCount) this.#options.onHalfFull();
    const file = files.take();
    if (!file) return false;
    this.#writeFrame();
    this.#used.push({ file, endSequence: this.#sequence });
    this.#position = 0;
    return true;
  }

  #writeFrame(): void {
    if (this.#frameSize === FRAME_HEADER_BYTES) return;
    const current = this.#used.at(-1)!;
    const frame = sealFrame(this.#frame, {
      generation: this.#options.generation,
      sequence: this.#sequence,
      syncedSequence: this.#syncedSequence,
      size: this.#frameSize,
    });
    try {
      current.file.write([frame], this.#position);
    } catch (error) {
      // The frame's entries have a sync coming, and that is where they learn of it.
      this.#writeFailure ??= { error };
    }
    this.#unsynced.add(current.file);
    this.#position += frame.length;
    this.#frameSize = FRAME_HEADER_BYTES;
    current.endSequence = ++this.#sequence;
  }

  async #sync(): Promise<void> {
    this.#writeFrame();
    if (this.#writeFailure) throw this.#writeFailure.error;
    const sequence = this.#sequence;
    const files = [...this.#unsynced];
    this.#unsynced.clear();
    for (const file of files) await file.syncData();
    this.#syncedSequence = sequence;
    this.syncCount++;
  }
}
