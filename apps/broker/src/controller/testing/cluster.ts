import { randomUuid } from '@millrace/protocol';
import { type Properties, silentLogger } from '@millrace/service';
import { type BrokerConfig, loadBrokerConfig } from '../../config/index.ts';
import type { Refusal } from '../../refusal.ts';
import { decideFencing, decideRegistration, decideUnfencing } from '../brokers/registration.ts';
import { NO_BROKER_EPOCH } from '../control-messages.ts';
import type { Decision } from '../controller.ts';
import {
  MetadataImage,
  type BrokerMetadata,
  type PartitionKey,
  type PartitionMetadata,
  type TopicMetadata,
} from '../metadata-image.ts';
import type { MetadataRecord } from '../metadata-records.ts';
import { decideIsrAlteration } from '../partitions/isr-alteration.ts';
import { revisePartitions } from '../partitions/partition-rules.ts';
import { USE_DEFAULT } from '../replication-factor.ts';
import { decideTopicCreation, type NewTopic } from '../topic-creation.ts';

/** An image with brokers, on which tests run operations. */
export class TestCluster {
  readonly image = new MetadataImage();
  readonly config: BrokerConfig;
  #lastBrokerEpoch = 0;

  constructor({
    brokerIds = [1],
    racks = [],
    properties = {},
  }: { brokerIds?: number[]; racks?: string[]; properties?: Properties } = {}) {
    this.config = loadBrokerConfig(properties, silentLogger);
    for (const [position, nodeId] of brokerIds.entries()) {
      this.register(nodeId, { rack: racks[position] });
      this.unfence(nodeId);
    }
  }

  commit<Result>({ records, result }: Decision<Result>): Result {
    this.apply(records);
    return result;
  }

  apply(records: readonly MetadataRecord[]): void {
    for (const record of records) this.image.apply(record);
  }

  /** As a new process, with the former's directories unless others are given. */
  register(
    nodeId: number,
    { rack, directoryIds }: { rack?: string; directoryIds?: string[] } = {},
  ): Refusal | undefined {
    const former = this.image.brokers.get(nodeId);
    const request = {
      nodeId,
      incarnationId: randomUuid(),
      formerEpoch: former?.brokerEpoch ?? NO_BROKER_EPOCH,
      rack: rack ?? null,
      endpoints: [],
      directoryIds: directoryIds ?? former?.directoryIds ?? [randomUuid()],
    };
    const context = { config: this.config, brokerEpoch: ++this.#lastBrokerEpoch, isFormerAlive: false };
    return this.commit(decideRegistration(this.image, request, context));
  }

  fence(...nodeIds: number[]): void {
    this.apply(
      decideFencing(
        this.image,
        this.config,
        nodeIds.map((id) => this.#broker(id)),
      ),
    );
  }

  unfence(nodeId: number, lostWrites: readonly PartitionKey[] = []): void {
    this.apply(decideUnfencing(this.image, this.config, this.#broker(nodeId), lostWrites));
  }

  /** As the leader does, with every epoch current. */
  proposeIsr(partition: PartitionMetadata, ids: readonly number[]): void {
    const member = (brokerId: number): { brokerId: number; brokerEpoch: number } => ({
      brokerId,
      brokerEpoch: this.#broker(brokerId).brokerEpoch,
    });
    const request = { ...member(partition.leaderId), partitions: [{ ...partition, isr: ids.map(member) }] };
    this.commit(decideIsrAlteration(this.image, this.config, request));
  }

  /** Replaces a topic's overrides, and has its partitions follow. */
  configure(topicId: string, values: Record<string, string>): void {
    this.image.apply({
      kind: 'topic-config',
      topicId,
      overrides: Object.entries(values).map(([name, value]) => ({ name, value })),
    });
    this.apply(revisePartitions(this.image, this.config));
  }

  /** As a client does. */
  create(...topics: Partial<NewTopic>[]): (TopicMetadata | Refusal)[] {
    const context = { config: this.config, newId: randomUuid };
    return this.commit(decideTopicCreation(this.image, topics.map(newTopic), context));
  }

  createAsBroker(topic: Partial<NewTopic>): void {
    const context = { config: this.config, newId: randomUuid, isByBroker: true };
    this.commit(decideTopicCreation(this.image, [newTopic(topic)], context));
  }

  replicasOf(name: string): number[][] | undefined {
    return this.image.topicsByName.get(name)?.partitions.map(({ replicas }) => replicas);
  }

  #broker(nodeId: number): BrokerMetadata {
    return this.image.brokers.get(nodeId)!;
  }
}

export function newTopic(topic: Partial<NewTopic>): NewTopic {
  return { name: 'orders', numPartitions: USE_DEFAULT, replicationFactor: USE_DEFAULT, overrides: new Map(), ...topic };
}
