import { NotLeaderError, type MetadataLeader, type MetadataLog, type MetadataReader } from '../metadata-log.ts';

/** A quorum without consensus: the test says who leads, when appends commit, and who hears of them. */
export class SharedLog {
  readonly entries: Buffer[] = [];
  readonly replicas = new Set<LogReplica>();
  leader: MetadataLeader | undefined;
  /** Runs before each append commits, and may hold it up or fail it. */
  beforeCommit: ((entries: readonly Buffer[]) => unknown) | undefined;
  #epoch = 0;

  elect(nodeId: number | undefined): void {
    const address = { host: `node-${nodeId}`, port: 9093 };
    this.leader = nodeId === undefined ? undefined : { nodeId, epoch: ++this.#epoch, address };
    this.deliver();
  }

  deliver(): void {
    for (const replica of this.replicas) replica.catchUp();
  }
}

/** One node's view of the shared log. */
export class LogReplica implements MetadataLog {
  readonly clusterId = 'test';
  leader: MetadataLeader | undefined;
  /** While set, the node learns nothing. */
  isBehind = false;
  snapshot: readonly Buffer[] | undefined;
  readonly #shared: SharedLog;
  #reader: MetadataReader | undefined;
  #offset = 0;

  constructor(shared: SharedLog) {
    this.#shared = shared;
  }

  start(reader: MetadataReader): void {
    this.#reader = reader;
    this.#shared.replicas.add(this);
    this.catchUp();
  }

  async append(entries: readonly Buffer[]): Promise<void> {
    const { leader } = this;
    await this.#shared.beforeCommit?.(entries);
    if (leader !== this.#shared.leader) throw new NotLeaderError('Another node leads.');
    this.#shared.entries.push(...entries);
    this.#shared.deliver();
  }

  compact(chunks: readonly Buffer[]): void {
    this.snapshot = chunks;
  }

  catchUp(): void {
    if (this.isBehind) return;
    const { entries, leader } = this.#shared;
    const news = entries.slice(this.#offset);
    this.#offset = entries.length;
    if (news.length > 0) this.#reader!.apply(news, entries.length);
    if (leader === this.leader) return;
    this.leader = leader;
    this.#reader!.leaderChanged();
  }
}
