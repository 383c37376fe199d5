import { dirname } from 'node:path';
import { readWholeFile, writeWholeFile, type Disk } from '../disk/disk.ts';
import { StorageError } from '../errors.ts';
import { TOPIC_ID_FILE } from './file-names.ts';
import type { FilePool } from './file-pool.ts';

/** Paths to hand to `Disk.sync`, and what to do once that has succeeded. */
export interface PendingSync {
  readonly paths: readonly string[];
  done(): void;
}

/** A partition's directory, created at its first write. It knows which of its files have unsynced changes. */
export class PartitionFolder {
  readonly pool: FilePool;
  readonly #topicId: string;
  /** The latest change to each path, so that a sync clears only what it has covered. */
  readonly #unsynced = new Map<string, number>();
  #changeCount = 0;
  #path: string;
  #exists: boolean;

  constructor(pool: FilePool, path: string, topicId: string, exists: boolean) {
    this.pool = pool;
    this.#path = path;
    this.#topicId = topicId;
    this.#exists = exists;
  }

  /** Undefined when the folder's id file is missing or torn. */
  static topicIdOf(disk: Disk, path: string): string | undefined {
    const text = readWholeFile(disk, `${path}/${TOPIC_ID_FILE}`)?.toString() ?? '';
    return /^version: 0\ntopic_id: ([\w.-]{22})\n$/.exec(text)?.[1];
  }

  get path(): string {
    return this.#path;
  }

  get exists(): boolean {
    return this.#exists;
  }

  create(): void {
    if (this.#exists) return;
    const { disk } = this.pool;
    const isNew = disk.makeDirectory(this.#path).length > 0;
    // Where file names ignore case, as on macOS, the topics "a" and "A" would write over each other.
    if (!isNew && (PartitionFolder.topicIdOf(disk, this.#path) ?? this.#topicId) !== this.#topicId) {
      throw new StorageError(`${this.#path} belongs to another topic, whose name may differ only in case`);
    }
    writeWholeFile(disk, `${this.#path}/${TOPIC_ID_FILE}`, [Buffer.from(`version: 0\ntopic_id: ${this.#topicId}\n`)]);
    this.markNew();
    this.#exists = true;
  }

  moveTo(path: string): void {
    this.pool.disk.rename(this.#path, path);
    this.#path = path;
  }

  markNew(): void {
    for (const path of [`${this.#path}/${TOPIC_ID_FILE}`, this.#path, dirname(this.#path)]) this.markUnsynced(path);
  }

  markUnsynced(path: string): void {
    this.#unsynced.set(path, ++this.#changeCount);
  }

  pendingSync(): PendingSync {
    const covered = this.#changeCount;
    return {
      paths: [...this.#unsynced.keys()],
      done: () => {
        for (const [path, change] of this.#unsynced) if (change <= covered) this.#unsynced.delete(path);
      },
    };
  }
}
