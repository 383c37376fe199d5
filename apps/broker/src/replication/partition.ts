import type { PartitionLog } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import type { TopicConfig } from '../config/index.ts';
import type { PartitionMetadata } from '../controller/metadata-image.ts';
import type { LeaderContext } from './in-sync-replicas.ts';
import { Leadership } from './leadership.ts';

/** `isVisible` is true when consumers may see a change, and false when the log has only grown. It must not append. */
export type Watcher = (isVisible: boolean) => void;

/** This broker's replica of a partition. */
export class Partition {
  readonly log: PartitionLog;
  metadata: PartitionMetadata;
  config: TopicConfig;
  /** Present while this broker leads, and a new one for each leader epoch. */
  leadership: Leadership | undefined;
  readonly #context: LeaderContext;
  #watchers: Set<Watcher> | undefined;

  constructor(log: PartitionLog, metadata: PartitionMetadata, config: TopicConfig, context: LeaderContext) {
    this.log = log;
    this.metadata = metadata;
    this.config = config;
    this.#context = context;
    log.onProgress = () => this.leadership?.advance() || this.notify(false);
  }

  get leaderEpoch(): number {
    return this.metadata.leaderEpoch;
  }

  get highWatermark(): number {
    return this.log.highWatermark;
  }

  get isInSync(): boolean {
    return this.metadata.isr.includes(this.#context.nodeId);
  }

  /** Outside the ISR, but it may be elected all the same (KIP-966). */
  get isEligible(): boolean {
    return this.metadata.elr.includes(this.#context.nodeId);
  }

  /** Checks the leader epoch that a client believes in. -1 skips the check. */
  checkEpoch(clientEpoch: number): ErrorCode {
    if (clientEpoch < 0 || clientEpoch === this.leaderEpoch) return ErrorCode.None;
    return clientEpoch < this.leaderEpoch ? ErrorCode.FencedLeaderEpoch : ErrorCode.UnknownLeaderEpoch;
  }

  /** For a request that only the leader answers. */
  leadershipAt(clientEpoch: number): Leadership | ErrorCode {
    return this.checkEpoch(clientEpoch) || (this.leadership ?? ErrorCode.NotLeaderOrFollower);
  }

  /** Takes the role that the metadata gives this broker. */
  update(metadata: PartitionMetadata, config: TopicConfig): void {
    const leads = metadata.leaderId === this.#context.nodeId;
    if (metadata.leaderEpoch !== this.leaderEpoch) this.resign();
    this.metadata = metadata;
    this.config = config;
    if (leads) (this.leadership ??= new Leadership(this, this.#context)).review();
    // Back in the ISR under another leader, it holds all that consumers have seen.
    else if (this.isInSync) this.log.setLostOffsets(0);
    this.notify(true);
  }

  /** Fails the writes that wait, and has waiting fetches look again. */
  resign(): void {
    this.leadership?.end();
    this.leadership = undefined;
    this.notify(true);
  }

  advanceHighWatermark(offset: number): boolean {
    const hasRisen = this.log.advanceHighWatermark(offset);
    if (hasRisen) this.notify(true);
    return hasRisen;
  }

  watch(watcher: Watcher): void {
    (this.#watchers ??= new Set()).add(watcher);
  }

  unwatch(watcher: Watcher): void {
    this.#watchers?.delete(watcher);
  }

  notify(isVisible: boolean): void {
    if (this.#watchers) for (const watcher of this.#watchers) watcher(isVisible);
  }
}
