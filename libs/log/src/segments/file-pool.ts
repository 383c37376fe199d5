import type { Disk, DiskFile } from '../disk/disk.ts';

export interface PoolMember {
  /** Set at each use, and cleared by the pool to see whether the file is used again. */
  wasUsed: boolean;
  close(): void;
}

/** Bounds the number of open files. Handles are only used synchronously, so any of them may be closed. */
export class FilePool {
  readonly disk: Disk;
  readonly #maxOpenFiles: number;
  readonly #open = new Set<PoolMember>();

  constructor(disk: Disk, maxOpenFiles: number) {
    this.disk = disk;
    this.#maxOpenFiles = maxOpenFiles;
  }

  open(member: PoolMember, path: string, mode: 'existing' | 'create'): DiskFile {
    if (this.#open.size >= this.#maxOpenFiles) this.#closeOneUnused();
    const handle = this.disk.open(path, mode);
    this.#open.add(member);
    return handle;
  }

  forget(member: PoolMember): void {
    this.#open.delete(member);
  }

  closeAll(): void {
    for (const member of this.#open) member.close();
  }

  #closeOneUnused(): void {
    for (const member of this.#open) {
      if (!member.wasUsed) return member.close();
      member.wasUsed = false;
      this.#open.delete(member);
      this.#open.add(member);
    }
  }
}
