import type { Leadership, MetadataImage, PartitionMetadata } from '@millrace/broker/node';
import type { Life, Machine } from '../world/machine.ts';
import type { World } from '../world/world.ts';
import { Ledger } from './ledger.ts';
import { ReplicaCheck } from './replica-check.ts';

/** What the checks know of one partition. */
export interface PartitionView {
  readonly ledger: Ledger;
  /** The newest that any node has applied. */
  metadata: PartitionMetadata;
  /** By node id. */
  readonly replicas: Map<number, { readonly life: Life; readonly check: ReplicaCheck }>;
  readonly leadershipsByEpoch: Map<number, Leadership>;
}

/** Looks into every live node after each step. */
export class Invariants {
  /** Those that exist in the newest metadata. */
  partitions: readonly PartitionView[] = [];
  metadataOffset = 0;
  /** Whether the run may yet lose a disk. */
  needsSpareCopy = (): boolean => false;
  readonly #world: World;
  readonly #machines: readonly Machine[];
  readonly #views = new Map<string, PartitionView>();
  readonly #changed = new Set<PartitionView>();
  readonly #quorumLeadersByEpoch = new Map<number, number>();
  readonly #imagesByOffset = new Map<number, string>();
  readonly #lastLooks = new Map<Machine, { life: Life; offset: number; hasBroker: boolean }>();
  #trimmed: PartitionView | undefined;

  constructor(world: World, machines: readonly Machine[]) {
    this.#world = world;
    this.#machines = machines;
  }

  afterStep(): void {
    for (const machine of this.#machines) if (machine.life) this.#checkNode(machine, machine.life);
    // Retention tells no watcher.
    for (const { life, check } of this.#trimmed?.replicas.values() ?? []) if (life.process.isAlive) check.followStart();
    if (this.#changed.size === 0) return;
    for (const view of this.#changed) if (this.partitions.includes(view)) this.#checkEligible(view);
    this.#changed.clear();
  }

  #checkNode(machine: Machine, life: Life): void {
    const { controlPlane, broker } = life.node;
    if (!controlPlane) return;
    const { leader } = controlPlane.services.quorum;
    if (leader) this.#checkQuorumLeader(leader.epoch, leader.nodeId);

    const { offset, image } = controlPlane.feed;
    const last = this.#lastLooks.get(machine);
    const hasBroker = broker !== undefined;
    if (last?.life === life && last.offset === offset && last.hasBroker === hasBroker) return;
    this.#lastLooks.set(machine, { life, offset, hasBroker });
    this.#checkImage(machine, offset, image);
    if (offset > this.metadataOffset) this.#adopt(offset, image);
    if (hasBroker) this.#findReplicas(machine, life, image);
  }

  #checkQuorumLeader(epoch: number, nodeId: number): void {
    const known = this.#quorumLeadersByEpoch.get(epoch);
    if (known === nodeId) return;
    if (known !== undefined) this.#world.fail(`Nodes ${known} and ${nodeId} both led the quorum in epoch ${epoch}.`);
    this.#quorumLeadersByEpoch.set(epoch, nodeId);
    this.#world.count('quorum election');
  }

  #checkImage({ host }: Machine, offset: number, image: MetadataImage): void {
    const text = Array.from(image.snapshot(), textOf).sort().join('\n');
    const known = this.#imagesByOffset.get(offset) ?? text;
    this.#imagesByOffset.set(offset, known);
    if (known !== text) this.#world.fail(`${host} has other metadata at ${offset}:\n${text}\nand not\n${known}`);
  }

  #adopt(offset: number, image: MetadataImage): void {
    this.metadataOffset = offset;
    this.partitions = [...image.topicsById.values()].flatMap(({ name, partitions }) =>
      partitions.map((metadata) => {
        const view = this.#viewOf(name, metadata);
        if (view.metadata === metadata || view.metadata.partitionEpoch === metadata.partitionEpoch) return view;
        this.#noteChange(view.metadata, metadata);
        this.#world.trace?.(`${view.ledger.name} is now ${textOf(metadata)}`);
        this.#changed.add(view);
        return Object.assign(view, { metadata });
      }),
    );
    this.#trimmed = this.partitions.find(({ ledger }) => ledger.topic === 'trimmed');
  }

  #noteChange(last: PartitionMetadata, { leaderId, isr, movingTo }: PartitionMetadata): void {
    const world = this.#world;
    if (leaderId !== last.leaderId && leaderId >= 0) world.count('partition election');
    if (last.elr.includes(leaderId)) world.count('election from the ELR');
    if (isr.length > last.isr.length) world.count('ISR growth');
    if (movingTo.length < last.movingTo.length) world.count('ended reassignment');
  }

  #viewOf(topic: string, metadata: PartitionMetadata): PartitionView {
    const key = `${metadata.topicId}:${metadata.index}`;
    if (!this.#views.has(key)) {
      const ledger = new Ledger(this.#world, topic, metadata.index);
      this.#views.set(key, { ledger, metadata, replicas: new Map(), leadershipsByEpoch: new Map() });
    }
    return this.#views.get(key)!;
  }

  #findReplicas({ host, config: { nodeId } }: Machine, life: Life, image: MetadataImage): void {
    for (const topic of image.topicsById.values()) {
      for (const metadata of topic.partitions) {
        const view = this.#viewOf(topic.name, metadata);
        const partition = life.node.broker!.services.partitions.find(topic, metadata.index);
        if (typeof partition === 'number') view.replicas.delete(nodeId);
        if (typeof partition === 'number' || view.replicas.get(nodeId)?.check.partition === partition) continue;

        const check = new ReplicaCheck(host, partition, view.ledger);
        view.replicas.set(nodeId, { life, check });
        // In the middle of a step, since the high watermark may be told to others before the process dies in it.
        const follow = (): void => {
          if (!life.process.isAlive || partition.log.isClosed) return;
          check.follow();
          if (partition.leadership) this.#checkLeader(view, partition.leadership);
          this.#changed.add(view);
        };
        partition.watch(follow);
        follow();
      }
    }
  }

  #checkLeader({ leadershipsByEpoch, ledger }: PartitionView, leadership: Leadership): void {
    const { epoch } = leadership;
    if ((leadershipsByEpoch.get(epoch) ?? leadership) !== leadership) ledger.fail(`epoch ${epoch} had two leaders`);
    leadershipsByEpoch.set(epoch, leadership);
  }

  #checkEligible({ metadata: { isr, elr }, replicas, ledger }: PartitionView): void {
    if (isr.length + elr.length < 2 && this.needsSpareCopy()) ledger.fail('only one replica is eligible to lead');
    for (const [nodeId, { life, check }] of replicas) {
      if (life.process.isAlive && (isr.includes(nodeId) || elr.includes(nodeId))) check.requireAllCommitted();
    }
  }
}

const texts = new WeakMap<object, string>();

/** Records never change, so each is written out once. */
function textOf(record: object): string {
  let text = texts.get(record);
  if (text === undefined) texts.set(record, (text = JSON.stringify(record)));
  return text;
}
