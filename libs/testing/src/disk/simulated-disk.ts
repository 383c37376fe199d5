import { basename, dirname } from 'node:path/posix';
import { SyncError, type Disk, type DiskFile } from '@millrace/log';
import type { Random } from '../random.ts';
import { DirectoryNode, FileNode, type Node } from './nodes.ts';

export type Crash = 'process' | 'power';

/**
 * A file system in memory. Asynchronous calls end only when the test lets them, in any order, and `afterCrash` gives
 * the disk that the next process would find at that very moment.
 */
export class SimulatedDisk implements Disk {
  readonly bootId: string;
  /** Writes past it fail with ENOSPC. */
  capacityBytes = Infinity;
  failsSyncs = false;
  /** Called before each change and each sync, so that a test can crash in the middle of anything. */
  onStep: (() => void) | undefined;
  /** Called when an asynchronous call begins, so that a test can choose when to end one. */
  onCall: (() => void) | undefined;
  openFileCount = 0;
  readonly #random: Random;
  readonly #root: DirectoryNode;
  readonly #inFlight: (() => void)[] = [];
  readonly #locks = new Set<string>();

  constructor(random: Random, root = new DirectoryNode(), bootId = '0') {
    this.#random = random;
    this.#root = root;
    this.bootId = bootId;
  }

  get usedBytes(): number {
    return sizeOfTree(this.#root);
  }

  /** Leaves this disk as it is. */
  afterCrash(crash: Crash): SimulatedDisk {
    const random = this.#random;
    const survivors = new Map<Node, Node>();
    const survivor = (node: Node): Node => {
      if (!survivors.has(node))
        survivors.set(node, crash === 'power' ? node.afterPowerLoss(random, survivor) : node.copy(survivor));
      return survivors.get(node)!;
    };
    const bootId = crash === 'power' ? String(Number(this.bootId) + 1) : this.bootId;
    return new SimulatedDisk(random, survivor(this.#root) as DirectoryNode, bootId);
  }

  /** Ends one asynchronous call, chosen at random. Returns whether there was any. */
  completeOne(): boolean {
    const [complete] = this.#inFlight.splice(this.#random.below(this.#inFlight.length), 1);
    complete?.();
    return complete !== undefined;
  }

  /** Runs the work when the test lets it. */
  later<Result>(work: () => Result): Promise<Result> {
    this.onCall?.();
    return new Promise<void>((resolve) => this.#inFlight.push(resolve)).then(work);
  }

  open(path: string, mode: 'existing' | 'create'): DiskFile {
    if (mode === 'create' && !this.#find(path)) this.#link(path, new FileNode());
    const node = this.#find(path);
    if (!(node instanceof FileNode)) throw systemError(node ? 'EISDIR' : 'ENOENT', path);
    this.openFileCount++;
    return {
      read: (target, position) => node.read(target, position),
      write: (chunks, position) => this.#write(node, Buffer.concat(chunks), position, path),
      truncate: (size) => (this.onStep?.(), node.change({ size })),
      syncData: () => this.#sync(node),
      isCached: () => this.#random.chance(0.8),
      sendTo: () => 0,
      close: () => this.openFileCount--,
    };
  }

  sizeOf(path: string): number | undefined {
    const node = this.#find(path);
    return node instanceof FileNode ? node.size : node && 0;
  }

  list(directory: string): string[] {
    return [...this.#directory(directory).entries.keys()];
  }

  makeDirectory(path: string): string[] {
    if (this.#find(path)) return [];
    const changed = this.makeDirectory(dirname(path));
    this.#link(path, new DirectoryNode());
    return [dirname(path), ...changed];
  }

  rename(from: string, to: string): void {
    if (dirname(from) !== dirname(to)) throw new Error('Only renames within a directory are simulated.');
    const node = this.#find(from);
    if (!node) throw systemError('ENOENT', from);
    this.onStep?.();
    this.#directory(dirname(from)).change([
      [basename(from), undefined],
      [basename(to), node],
    ]);
  }

  remove(path: string): Promise<void> {
    return this.later(() => this.#find(path) && this.#link(path, undefined));
  }

  async sync(paths: readonly string[]): Promise<void> {
    const nodes = paths.flatMap((path) => this.#find(path) ?? []);
    await Promise.all(nodes.map((node) => this.#sync(node)));
  }

  allocate(path: string, size: number): Promise<void> {
    return this.later(() => {
      const file = this.open(path, 'create');
      file.close();
      file.truncate(0);
      const fitting = Math.min(size, this.#freeBytes());
      file.truncate(fitting);
      if (fitting < size) throw systemError('ENOSPC', path);
    });
  }

  prefetch(): Promise<void> {
    return this.later(() => {});
  }

  spaceOf(): { totalBytes: number; usableBytes: number } {
    return { totalBytes: this.capacityBytes, usableBytes: this.#freeBytes() };
  }

  lock(path: string): (() => void) | undefined {
    if (this.#locks.has(path)) return undefined;
    this.#locks.add(path);
    return () => void this.#locks.delete(path);
  }

  #freeBytes(): number {
    return this.capacityBytes === Infinity ? Infinity : Math.max(this.capacityBytes - this.usedBytes, 0);
  }

  #write(node: FileNode, bytes: Buffer, position: number, path: string): void {
    this.onStep?.();
    const fitting = Math.max(node.size + this.#freeBytes() - position, 0);
    if (fitting > 0) node.change({ position, bytes: bytes.subarray(0, fitting) });
    if (fitting < bytes.length) throw systemError('ENOSPC', path);
  }

  #sync(node: Node): Promise<void> {
    const finish = node.beginSync();
    return this.later(() => {
      this.onStep?.();
      if (this.failsSyncs) throw new SyncError(systemError('EIO', 'fsync'));
      finish();
    });
  }

  #link(path: string, node: Node | undefined): void {
    this.onStep?.();
    this.#directory(dirname(path)).change([[basename(path), node]]);
  }

  #directory(path: string): DirectoryNode {
    const node = this.#find(path);
    if (!(node instanceof DirectoryNode)) throw systemError(node ? 'ENOTDIR' : 'ENOENT', path);
    return node;
  }

  #find(path: string): Node | undefined {
    let node: Node | undefined = this.#root;
    for (const name of path.split('/'))
      if (name) node = node instanceof DirectoryNode ? node.entries.get(name) : undefined;
    return node;
  }
}

function sizeOfTree(node: Node): number {
  if (node instanceof FileNode) return node.size;
  return [...node.entries.values()].reduce((sum, child) => sum + sizeOfTree(child), 0);
}

function systemError(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${path}`), { code });
}
