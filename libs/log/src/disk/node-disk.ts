import * as fs from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { SyncError, systemErrorCode } from '../errors.ts';
import type { Disk, DiskFile } from './disk.ts';
import { NodeFile } from './node-file.ts';
import { hasReliableSyncfs, loadSystemCalls, type SystemCalls } from './system-calls.ts';

/** Node has four threads for files, and one always stays free for the journal's sync. */
const BACKGROUND_THREADS = 3;
const THREADS_PER_SYNC = 2;
/** From here on, one sync of the whole file system beats one for each path. */
const MANY_PATHS = 200;
const DESCRIPTOR_RETRY_MS = 50;
const PIECE_BYTES = 1 << 20;
const BOOT_ID_PATH = '/proc/sys/kernel/random/boot_id';

const fsync = promisify(fs.fsync);
const read = promisify(fs.read);

export class NodeDisk implements Disk {
  readonly bootId = fs.existsSync(BOOT_ID_PATH) ? fs.readFileSync(BOOT_ID_PATH, 'utf8').trim() : undefined;
  readonly #discardedReads = Buffer.allocUnsafeSlow(PIECE_BYTES);
  readonly #waitingForThread: (() => void)[] = [];
  readonly #lockDescriptors = new Map<string, number>();
  #busyThreads = 0;
  #systemCalls: SystemCalls | undefined;
  readonly #system = (): SystemCalls => (this.#systemCalls ??= loadSystemCalls());

  open(path: string, mode: 'existing' | 'create'): DiskFile {
    const { O_RDWR, O_CREAT } = fs.constants;
    return new NodeFile(fs.openSync(path, mode === 'create' ? O_RDWR | O_CREAT : O_RDWR), this.#system);
  }

  sizeOf(path: string): number | undefined {
    return fs.statSync(path, { throwIfNoEntry: false })?.size;
  }

  list(directory: string): string[] {
    return fs.readdirSync(directory);
  }

  makeDirectory(path: string): string[] {
    let directory = resolve(path);
    const topmostCreated = fs.mkdirSync(directory, { recursive: true });
    const changed: string[] = [];
    while (topmostCreated !== undefined && directory.length >= topmostCreated.length) {
      directory = dirname(directory);
      changed.push(directory);
    }
    return changed;
  }

  rename(from: string, to: string): void {
    fs.renameSync(from, to);
  }

  remove(path: string): Promise<void> {
    return this.#inBackground(() => rm(path, { recursive: true, force: true }));
  }

  async sync(paths: readonly string[], root?: string): Promise<void> {
    try {
      if (root !== undefined && paths.length >= MANY_PATHS && hasReliableSyncfs(root))
        return await this.#syncFileSystem(root);
      const remaining = paths.values();
      const syncRemaining = async (): Promise<void> => {
        for (const path of remaining) await this.#withDescriptor(path, fsync);
      };
      await Promise.all(Array.from({ length: THREADS_PER_SYNC }, syncRemaining));
    } catch (cause) {
      throw new SyncError(cause);
    }
  }

  allocate(path: string, size: number): Promise<void> {
    return this.#inBackground(async () => {
      const file = await open(path, 'w');
      try {
        await file.writeFile(Buffer.alloc(size));
      } finally {
        await file.close();
      }
    });
  }

  prefetch(path: string, position: number, length: number): Promise<void> {
    return this.#withDescriptor(path, async (descriptor) => {
      for (let done = 0; done < length; done += PIECE_BYTES) {
        await read(descriptor, this.#discardedReads, 0, Math.min(PIECE_BYTES, length - done), position + done);
      }
    });
  }

  spaceOf(path: string): { totalBytes: number; usableBytes: number } {
    const { blocks, bavail, bsize } = fs.statfsSync(path);
    return { totalBytes: blocks * bsize, usableBytes: bavail * bsize };
  }

  lock(path: string): (() => void) | undefined {
    const descriptor = fs.openSync(path, 'a');
    if (!this.#system().tryLock(descriptor)) {
      fs.closeSync(descriptor);
      return undefined;
    }
    this.#lockDescriptors.set(dirname(path), descriptor);
    return () => {
      this.#lockDescriptors.delete(dirname(path));
      fs.closeSync(descriptor);
    };
  }

  /** A descriptor hears only of errors since it was opened, so this uses the directory's oldest: that of its lock. */
  #syncFileSystem(root: string): Promise<void> {
    const descriptor = this.#lockDescriptors.get(root)!;
    return this.#inBackground(async () => {
      if (!(await this.#system().syncFileSystem!(descriptor))) throw new Error(`syncfs failed on ${root}`);
      // Without a journal, ext4 writes its last blocks after it has flushed the device's cache.
      await fsync(descriptor);
    });
  }

  /** Uses a descriptor of its own, so that the pool may close its files at any time. */
  #withDescriptor(path: string, use: (descriptor: number) => Promise<void>): Promise<void> {
    return this.#inBackground(async () => {
      let descriptor: number | undefined;
      try {
        descriptor = await openWhenPossible(path);
        await use(descriptor);
      } catch (error) {
        if (systemErrorCode(error) !== 'ENOENT') throw error;
      } finally {
        if (descriptor !== undefined) fs.closeSync(descriptor);
      }
    });
  }

  async #inBackground(work: () => Promise<void>): Promise<void> {
    if (this.#busyThreads < BACKGROUND_THREADS) this.#busyThreads++;
    else await new Promise<void>((takeOver) => this.#waitingForThread.push(takeOver));
    try {
      await work();
    } finally {
      const next = this.#waitingForThread.shift();
      if (next) next();
      else this.#busyThreads--;
    }
  }
}

/** Clients can use up every descriptor. That says nothing about the disk, so it must not pass for a failed sync. */
async function openWhenPossible(path: string): Promise<number> {
  for (;;) {
    try {
      return fs.openSync(path, 'r');
    } catch (error) {
      if (!['EMFILE', 'ENFILE'].includes(systemErrorCode(error) ?? '')) throw error;
      await sleep(DESCRIPTOR_RETRY_MS);
    }
  }
}
