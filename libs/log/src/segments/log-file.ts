import type { DiskFile } from '../disk/disk.ts';
import type { PoolMember } from './file-pool.ts';
import type { PartitionFolder } from './partition-folder.ts';

/** A file in a partition's folder: created at its first write, and opened whenever it is used. */
export class LogFile implements PoolMember {
  wasUsed = false;
  readonly #folder: PartitionFolder;
  #name: string;
  #exists: boolean;
  #handle: DiskFile | undefined;
  /** The path at which the handle was opened, kept so that appends build no string. */
  #openedPath = '';

  constructor(folder: PartitionFolder, name: string, exists: boolean) {
    this.#folder = folder;
    this.#name = name;
    this.#exists = exists;
  }

  get name(): string {
    return this.#name;
  }

  get path(): string {
    return `${this.#folder.path}/${this.#name}`;
  }

  get exists(): boolean {
    return this.#exists;
  }

  /** Valid until another file is opened. */
  get handle(): DiskFile {
    this.wasUsed = true;
    return this.#handle ?? this.#open('existing');
  }

  write(chunks: readonly Buffer[], position: number): void {
    if (!this.#exists) this.create();
    this.handle.write(chunks, position);
    this.#folder.markUnsynced(this.#openedPath);
  }

  truncate(size: number): void {
    this.handle.truncate(size);
    this.#folder.markUnsynced(this.#openedPath);
  }

  /** Removes what a failed write left behind, and returns whether there was anything. */
  cutFailedWrite(size: number): boolean {
    const hasGrown = this.#exists && (this.#folder.pool.disk.sizeOf(this.path) ?? 0) > size;
    if (hasGrown) this.truncate(size);
    return hasGrown;
  }

  /** Also restores a file that has gone missing. */
  create(): void {
    this.close();
    this.#folder.create();
    this.#open('create');
    this.#exists = true;
    this.markNew();
  }

  markNew(): void {
    this.#folder.markUnsynced(this.path);
    this.#folder.markUnsynced(this.#folder.path);
  }

  /** Undefined when the range can be read without waiting for the device. */
  warm(position: number, length: number): Promise<void> | undefined {
    if (length === 0 || this.handle.isCached(position, length)) return undefined;
    return this.#folder.pool.disk.prefetch(this.path, position, length);
  }

  rename(name: string): void {
    this.close();
    this.#folder.pool.disk.rename(this.path, `${this.#folder.path}/${name}`);
    this.#name = name;
  }

  close(): void {
    this.#handle?.close();
    this.#handle = undefined;
    this.#folder.pool.forget(this);
  }

  #open(mode: 'existing' | 'create'): DiskFile {
    this.#openedPath = this.path;
    return (this.#handle = this.#folder.pool.open(this, this.#openedPath, mode));
  }
}
