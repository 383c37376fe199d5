import { dirname } from 'node:path';

/**
 * All that the log asks of a file system, so that tests can hand in one that loses power.
 * Calls that only touch the page cache are synchronous; those that wait for the device return promises.
 */
export interface Disk {
  /** Changes when the page cache is lost. Undefined where the system does not tell. */
  readonly bootId: string | undefined;
  open(path: string, mode: 'existing' | 'create'): DiskFile;
  /** Undefined when there is no such file. */
  sizeOf(path: string): number | undefined;
  list(directory: string): string[];
  /** Creates the directory with its parents, and returns the directories whose entries changed. */
  makeDirectory(path: string): string[];
  rename(from: string, to: string): void;
  /** Removes a file or a tree, if it is there. */
  remove(path: string): Promise<void>;
  /**
   * Makes files and directory entries durable, or throws a SyncError. Paths removed meanwhile are passed over.
   * Naming the locked directory that holds them all allows for a quicker way with many.
   */
  sync(paths: readonly string[], root?: string): Promise<void>;
  /** Creates a file of zeros whose blocks are really allocated. */
  allocate(path: string, size: number): Promise<void>;
  /** Brings a range of a file into the page cache. */
  prefetch(path: string, position: number, length: number): Promise<void>;
  spaceOf(path: string): { totalBytes: number; usableBytes: number };
  /** Returns the way to unlock, or undefined when another holds the lock. A dead process holds none. */
  lock(path: string): (() => void) | undefined;
}

export interface DiskFile {
  /** Returns how many bytes were read, which is fewer than asked only at the end of the file. */
  read(target: Buffer, position: number): number;
  /** Writes every byte or throws, perhaps after writing some. */
  write(chunks: readonly Buffer[], position: number): void;
  truncate(size: number): void;
  /** Unlike `Disk.sync`, never queues behind other work. */
  syncData(): Promise<void>;
  /** A cheap guess at whether reading the range would not wait for the device. */
  isCached(position: number, length: number): boolean;
  /** Sends from the page cache to a socket. Returns the bytes sent: none means that the caller must copy. */
  sendTo(socketDescriptor: number, position: number, length: number): number;
  close(): void;
}

export function readWholeFile(disk: Disk, path: string): Buffer | undefined {
  const size = disk.sizeOf(path);
  if (size === undefined) return undefined;
  const bytes = Buffer.allocUnsafe(size);
  withFile(disk.open(path, 'existing'), (file) => file.read(bytes, 0));
  return bytes;
}

export function writeWholeFile(disk: Disk, path: string, chunks: readonly Buffer[]): void {
  withFile(disk.open(path, 'create'), (file) => {
    file.truncate(0);
    file.write(chunks, 0);
  });
}

/** After a crash, the path holds all of its old content or all of the new. */
export async function replaceFile(disk: Disk, path: string, bytes: Buffer): Promise<void> {
  const draft = `${path}.new`;
  writeWholeFile(disk, draft, [bytes]);
  await disk.sync([draft]);
  disk.rename(draft, path);
  await disk.sync([dirname(path)]);
}

export function withFile<Result>(file: DiskFile, use: (file: DiskFile) => Result): Result {
  try {
    return use(file);
  } finally {
    file.close();
  }
}
