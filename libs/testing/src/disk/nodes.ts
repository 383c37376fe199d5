import type { Random } from '../random.ts';

/** A node of a simulated file system. It keeps what is durable, and the changes since, apart from what readers see. */
export type Node = FileNode | DirectoryNode;

/** Gives a node's copy as a crash leaves it. */
export type Survivor = (node: Node) => Node;

type FileChange = { readonly position: number; readonly bytes: Buffer } | { readonly size: number };
/** Applied as one, like the two halves of a rename. Undefined removes the name. */
type DirectoryChange = readonly (readonly [name: string, node: Node | undefined])[];

const SECTOR_BYTES = 512;

/** Zeros at the end take no memory, and a copy shares its bytes until either side changes. */
class Content {
  size = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #isShared = false;

  copy(): Content {
    const copy = new Content();
    copy.size = this.size;
    copy.#bytes = this.#bytes;
    copy.#isShared = this.#isShared = true;
    return copy;
  }

  read(target: Buffer, position: number): number {
    const length = Math.max(Math.min(target.length, this.size - position), 0);
    const stored = position < this.#bytes.length ? this.#bytes.copy(target, 0, position, position + length) : 0;
    if (stored < length) target.fill(0, stored, length);
    return length;
  }

  apply(change: FileChange): void {
    if ('size' in change) {
      if (change.size < this.size) this.#bytes = this.#bytes.subarray(0, change.size);
      this.size = change.size;
      return;
    }
    const end = change.position + change.bytes.length;
    const { length } = this.#bytes;
    if (this.#isShared || end > length)
      this.#bytes = Buffer.concat([this.#bytes], end > length ? Math.max(end, 2 * length) : length);
    this.#isShared = false;
    this.#bytes.set(change.bytes, change.position);
    this.size = Math.max(this.size, end);
  }
}

abstract class Syncable<Change> {
  protected pending: Change[] = [];

  /** A sync covers the changes that were made before it began. Call the result when it ends. */
  beginSync(): () => void {
    const last = this.pending.at(-1);
    return () => {
      for (const change of this.pending.splice(0, last ? this.pending.indexOf(last) + 1 : 0)) this.persist(change);
    };
  }

  protected abstract persist(change: Change): void;
}

export class FileNode extends Syncable<FileChange> {
  #visible = new Content();
  #durable = new Content();

  get size(): number {
    return this.#visible.size;
  }

  read(target: Buffer, position: number): number {
    return this.#visible.read(target, position);
  }

  change(change: FileChange): void {
    this.#visible.apply(change);
    this.pending.push(change);
  }

  copy(): FileNode {
    const file = new FileNode().#withContent(this.#visible, this.#durable);
    file.pending = [...this.pending];
    return file;
  }

  /** Any of the unsynced sectors may have reached the disk, in any order, and the file may have grown by zeros. */
  afterPowerLoss(random: Random): FileNode {
    const content = this.#durable.copy();
    const survival = random.pick([0, 0, 0.5, 0.95, 1]);
    for (const change of this.pending) {
      if ('size' in change) {
        if (random.chance(survival)) content.apply(change);
        continue;
      }
      const end = change.position + change.bytes.length;
      for (let position = change.position; position < end;) {
        const sectorEnd = Math.min((Math.floor(position / SECTOR_BYTES) + 1) * SECTOR_BYTES, end);
        const bytes = change.bytes.subarray(position - change.position, sectorEnd - change.position);
        if (random.chance(survival)) content.apply({ position, bytes });
        else if (random.chance(0.1)) content.apply({ size: Math.max(content.size, sectorEnd) });
        position = sectorEnd;
      }
    }
    return new FileNode().#withContent(content, content);
  }

  protected persist(change: FileChange): void {
    this.#durable.apply(change);
  }

  #withContent(visible: Content, durable: Content): this {
    this.#visible = visible.copy();
    this.#durable = durable.copy();
    return this;
  }
}

export class DirectoryNode extends Syncable<DirectoryChange> {
  readonly entries = new Map<string, Node>();
  readonly #durable = new Map<string, Node>();

  change(change: DirectoryChange): void {
    applyTo(this.entries, change);
    this.pending.push(change);
  }

  copy(survivor: Survivor): DirectoryNode {
    return this.#rebuild(this.pending, survivor, false);
  }

  /** A directory keeps its changes in order, but knows nothing of other directories or of its files' content. */
  afterPowerLoss(random: Random, survivor: Survivor): DirectoryNode {
    return this.#rebuild(this.pending.slice(0, random.below(this.pending.length + 1)), survivor, true);
  }

  protected persist(change: DirectoryChange): void {
    applyTo(this.#durable, change);
  }

  #rebuild(changes: readonly DirectoryChange[], survivor: Survivor, areDurable: boolean): DirectoryNode {
    const directory = new DirectoryNode();
    const replay = (change: DirectoryChange): void =>
      directory.change(change.map(([name, node]) => [name, node && survivor(node)]));
    replay([...this.#durable]);
    directory.beginSync()();
    changes.forEach(replay);
    if (areDurable) directory.beginSync()();
    return directory;
  }
}

function applyTo(entries: Map<string, Node>, change: DirectoryChange): void {
  for (const [name, node] of change) {
    if (node) entries.set(name, node);
    else entries.delete(name);
  }
}
