import type { BrokerConfig, ConfigLayers } from '../config/index.ts';
import { ALL_BROKERS, overrideList, type MetadataRecord, type RecordOf } from './metadata-records.ts';
import { collisionKey } from './topic-names.ts';

export type BrokerMetadata = RecordOf<'broker'>;
export type PartitionMetadata = RecordOf<'partition'>;

export interface PartitionKey {
  readonly topicId: string;
  readonly index: number;
}

export interface TopicMetadata {
  readonly id: string;
  readonly name: string;
  readonly partitions: PartitionMetadata[];
  overrides: ReadonlyMap<string, string>;
}

const NO_OVERRIDES: ReadonlyMap<string, string> = new Map();

/** The cluster's metadata: the sum of the records so far. Live changes and recovery both go through `apply`. */
export class MetadataImage {
  readonly #brokers = new Map<number, BrokerMetadata>();
  readonly #topicsById = new Map<string, TopicMetadata>();
  readonly #topicsByName = new Map<string, TopicMetadata>();
  readonly #namesByCollisionKey = new Map<string, string>();
  readonly #brokerOverrides = new Map<number, ReadonlyMap<string, string>>();
  #nextProducerId = 0;
  #partitionCount = 0;

  get brokers(): ReadonlyMap<number, BrokerMetadata> {
    return this.#brokers;
  }

  get topicsById(): ReadonlyMap<string, TopicMetadata> {
    return this.#topicsById;
  }

  get topicsByName(): ReadonlyMap<string, TopicMetadata> {
    return this.#topicsByName;
  }

  get nextProducerId(): number {
    return this.#nextProducerId;
  }

  get partitionCount(): number {
    return this.#partitionCount;
  }

  partition({ topicId, index }: PartitionKey): PartitionMetadata | undefined {
    return this.#topicsById.get(topicId)?.partitions[index];
  }

  /** The name of the topic that differs from this one at most in '.' and '_'. */
  collidingName(name: string): string | undefined {
    return this.#namesByCollisionKey.get(collisionKey(name));
  }

  brokerOverrides(nodeId: number): ReadonlyMap<string, string> {
    return this.#brokerOverrides.get(nodeId) ?? NO_OVERRIDES;
  }

  /** The sources of configuration on the broker that `config` belongs to. */
  configLayers(config: BrokerConfig, topic?: TopicMetadata): ConfigLayers {
    const [broker, cluster] = [this.brokerOverrides(config.nodeId), this.brokerOverrides(ALL_BROKERS)];
    return { topic: topic?.overrides, broker, cluster, static: config };
  }

  apply(record: MetadataRecord): void {
    switch (record.kind) {
      case 'broker':
        this.#brokers.set(record.nodeId, record);
        break;
      case 'broker-removed':
        this.#brokers.delete(record.nodeId);
        break;
      case 'topic':
        this.#addTopic(record);
        break;
      case 'topic-removed':
        this.#removeTopic(record);
        break;
      case 'partition':
        this.#setPartition(record);
        break;
      case 'topic-config':
        this.#topic(record.topicId).overrides = overrideMap(record);
        break;
      case 'broker-config':
        this.#brokerOverrides.set(record.nodeId, overrideMap(record));
        break;
      case 'producer-ids':
        this.#nextProducerId = record.nextProducerId;
        break;
    }
  }

  /** Records that give this image, also when applied to an earlier one after `removalsFor` them. */
  *snapshot(): Generator<MetadataRecord> {
    yield { kind: 'producer-ids', nextProducerId: this.#nextProducerId };
    yield* this.#brokers.values();
    for (const [nodeId, overrides] of this.#brokerOverrides) {
      yield { kind: 'broker-config', nodeId, overrides: overrideList(overrides) };
    }
    for (const { id: topicId, name, overrides, partitions } of this.#topicsById.values()) {
      yield { kind: 'topic', topicId, name };
      yield { kind: 'topic-config', topicId, overrides: overrideList(overrides) };
      yield* partitions;
    }
  }

  /** Removes the brokers and topics that a later snapshot lacks. */
  *removalsFor(snapshot: readonly MetadataRecord[]): Generator<MetadataRecord> {
    const [nodeIds, topicIds] = [new Set(this.#brokers.keys()), new Set(this.#topicsById.keys())];
    for (const record of snapshot) {
      if (record.kind === 'broker') nodeIds.delete(record.nodeId);
      if (record.kind === 'topic') topicIds.delete(record.topicId);
    }
    for (const nodeId of nodeIds) yield { kind: 'broker-removed', nodeId };
    for (const topicId of topicIds) yield { kind: 'topic-removed', topicId };
  }

  #addTopic({ topicId: id, name }: RecordOf<'topic'>): void {
    if (this.#topicsById.has(id)) return;
    const topic = { id, name, partitions: [], overrides: NO_OVERRIDES };
    this.#topicsById.set(id, topic);
    this.#topicsByName.set(name, topic);
    this.#namesByCollisionKey.set(collisionKey(name), name);
  }

  #removeTopic({ topicId }: RecordOf<'topic-removed'>): void {
    const topic = this.#topicsById.get(topicId);
    if (!topic) return;
    this.#partitionCount -= topic.partitions.length;
    this.#topicsById.delete(topicId);
    this.#topicsByName.delete(topic.name);
    this.#namesByCollisionKey.delete(collisionKey(topic.name));
  }

  #setPartition(record: PartitionMetadata): void {
    const { partitions } = this.#topic(record.topicId);
    if (record.index >= partitions.length) this.#partitionCount++;
    partitions[record.index] = record;
  }

  #topic(topicId: string): TopicMetadata {
    const topic = this.#topicsById.get(topicId);
    if (!topic) throw new Error(`A metadata record names the unknown topic ${topicId}.`);
    return topic;
  }
}

function overrideMap({ overrides }: RecordOf<'topic-config' | 'broker-config'>): Map<string, string> {
  return new Map(overrides.map(({ name, value }) => [name, value]));
}
