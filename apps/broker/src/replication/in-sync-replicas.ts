import type { PartitionLog } from '@millrace/log';
import type { Clock } from '@millrace/service';
import type { TopicConfig } from '../config/index.ts';
import type { MetadataImage, PartitionMetadata } from '../controller/metadata-image.ts';
import { minIsrOf } from '../controller/partitions/next-partition.ts';
import type { IsrProposal } from './isr-proposals.ts';

export interface LeaderContext {
  readonly nodeId: number;
  readonly brokerEpoch: number;
  readonly maxLagMs: number;
  readonly clock: Clock;
  readonly metadata: MetadataImage;
  propose(proposal: IsrProposal): void;
}

/** What a fetch says of its sender. Followers sync before they fetch again, so all below `endOffset` is on its disk. */
export interface FollowerPosition {
  readonly brokerId: number;
  readonly brokerEpoch: number;
  readonly startOffset: number;
  readonly endOffset: number;
}

interface Follower {
  /** Undefined until it has fetched in this leader epoch. */
  position: FollowerPosition | undefined;
  /** It lags if it has not reached where the leader was at `targetSetMs` within the allowed time. */
  targetOffset: number;
  targetSetMs: number;
  leaderEndAtLastFetch: number;
  /** It has all that the leader had at its previous fetch, so the high watermark waits for it to join. */
  keepsUp: boolean;
}

interface LedPartition {
  readonly log: PartitionLog;
  readonly metadata: PartitionMetadata;
  readonly config: TopicConfig;
}

/** A leader's view of its followers: how far all have come, and who should join or leave the ISR. */
export class InSyncReplicas {
  readonly #partition: LedPartition;
  readonly #epochStartOffset: number;
  readonly #context: LeaderContext;
  readonly #followers = new Map<number, Follower>();
  /** It may take effect at any moment until the partition's epoch has risen, so its members count until then. */
  #proposal: IsrProposal | undefined;

  constructor(partition: LedPartition, epochStartOffset: number, context: LeaderContext) {
    this.#partition = partition;
    this.#epochStartOffset = epochStartOffset;
    this.#context = context;
  }

  /** Never below the controller's number, on which the eligible leader replicas rest. */
  get minimum(): number {
    const { metadata, config } = this.#partition;
    return Math.max(metadata.minIsr, minIsrOf(metadata, config['min.insync.replicas']));
  }

  get areEnough(): boolean {
    return this.#partition.metadata.isr.length >= this.minimum;
  }

  /** The offset that every replica which could be elected has reached. */
  get replicatedOffset(): number {
    if (!this.areEnough) return 0; // KIP-966: too few copies to vouch for more.
    let offset = Infinity;
    for (const [brokerId, { position, keepsUp }] of this.#followers) {
      const counts = this.#isMember(brokerId) || (keepsUp && this.#isLive(position));
      if (counts) offset = Math.min(offset, position?.endOffset ?? 0);
    }
    return offset;
  }

  allStartAt(offset: number): boolean {
    return [...this.#followers].every(
      ([brokerId, { position }]) =>
        this.#context.metadata.brokers.get(brokerId)?.isFenced || (position?.startOffset ?? -1) >= offset,
    );
  }

  /** The follower that a consumer in the rack should read from, if the leader is elsewhere (KIP-392). */
  followerInRack(rack: string, offset: number): number | undefined {
    const { metadata, nodeId } = this.#context;
    const isInRack = (brokerId: number): boolean => metadata.brokers.get(brokerId)?.rack === rack;
    if (isInRack(nodeId)) return undefined;
    return this.#partition.metadata.isr.find((brokerId) => {
      const position = this.#followers.get(brokerId)?.position;
      return position && isInRack(brokerId) && position.startOffset <= offset && offset <= position.endOffset;
    });
  }

  update(position: FollowerPosition): void {
    const follower = this.#followers.get(position.brokerId);
    if (!follower || position.brokerEpoch < (follower.position?.brokerEpoch ?? 0)) return;
    const leaderEnd = this.#partition.log.contents.nextOffset;
    follower.keepsUp = position.endOffset >= Math.min(follower.leaderEndAtLastFetch, leaderEnd);
    follower.leaderEndAtLastFetch = leaderEnd;
    follower.position = position;
    if (!this.#isMember(position.brokerId) && this.#mayJoin(follower)) this.#propose(new Set());
  }

  review(nowMs: number): void {
    const { replicas, partitionEpoch } = this.#partition.metadata;
    if (this.#proposal?.partitionEpoch !== partitionEpoch) this.#proposal = undefined;
    if (replicas.length === 1 && this.#followers.size === 0) return;
    this.#followReplicas(replicas, nowMs);

    const lagging = new Set<number>();
    for (const [brokerId, follower] of this.#followers) {
      if ((follower.position?.endOffset ?? -1) >= follower.targetOffset) {
        follower.targetOffset = this.#partition.log.contents.nextOffset;
        follower.targetSetMs = nowMs;
      } else if (nowMs - follower.targetSetMs > this.#context.maxLagMs) {
        follower.keepsUp = false;
        lagging.add(brokerId);
      }
    }
    this.#propose(lagging);
  }

  #followReplicas(replicas: readonly number[], nowMs: number): void {
    for (const brokerId of this.#followers.keys()) if (!replicas.includes(brokerId)) this.#followers.delete(brokerId);
    for (const brokerId of replicas) {
      if (brokerId === this.#context.nodeId || this.#followers.has(brokerId)) continue;
      const target = { targetOffset: 0, targetSetMs: nowMs };
      this.#followers.set(brokerId, { position: undefined, leaderEndAtLastFetch: Infinity, keepsUp: false, ...target });
    }
  }

  #propose(lagging: ReadonlySet<number>): void {
    if (this.#proposal) return;
    const { topicId, index, leaderEpoch, partitionEpoch, isr } = this.#partition.metadata;
    const { nodeId, brokerEpoch } = this.#context;
    const members = [{ brokerId: nodeId, brokerEpoch }];
    for (const [brokerId, follower] of this.#followers) {
      const belongs = isr.includes(brokerId) ? !lagging.has(brokerId) : this.#mayJoin(follower);
      if (belongs) members.push({ brokerId, brokerEpoch: follower.position?.brokerEpoch ?? -1 });
    }
    if (members.length === isr.length && members.every(({ brokerId }) => isr.includes(brokerId))) return;
    this.#proposal = { topicId, index, leaderEpoch, partitionEpoch, isr: members };
    this.#context.propose(this.#proposal);
  }

  #mayJoin({ position, keepsUp }: Follower): boolean {
    const { highWatermark, lostUpTo } = this.#partition.log.contents;
    const neededOffset = Math.max(highWatermark, this.#epochStartOffset, lostUpTo);
    return keepsUp && this.#isLive(position) && position!.endOffset >= neededOffset;
  }

  #isMember(brokerId: number): boolean {
    if (this.#partition.metadata.isr.includes(brokerId)) return true;
    return this.#proposal?.isr.some((member) => member.brokerId === brokerId) ?? false;
  }

  /** A position from an earlier process of the broker may describe a disk that is gone (KIP-903). */
  #isLive(position: FollowerPosition | undefined): boolean {
    const broker = position && this.#context.metadata.brokers.get(position.brokerId);
    return broker !== undefined && !broker.isFenced && broker.brokerEpoch === position!.brokerEpoch;
  }
}
