import { randomUuid } from '@millrace/protocol';
import { type Properties, silentLogger } from '@millrace/service';
import { type BrokerConfig, loadBrokerConfig } from '../../config/index.ts';
import type { Refusal } from '../../refusal.ts';
import type { Decision } from '../controller.ts';
import { MetadataImage, type TopicMetadata } from '../metadata-image.ts';
import { decideTopicCreation, type NewTopic, USE_DEFAULT } from '../topic-creation.ts';

/** An image with brokers, on which tests run operations. */
export class TestCluster {
  readonly image = new MetadataImage();
  readonly config: BrokerConfig;

  constructor({ brokerIds = [1], properties = {} }: { brokerIds?: number[]; properties?: Properties } = {}) {
    this.config = loadBrokerConfig(properties, silentLogger);
    for (const nodeId of brokerIds) {
      this.image.apply({ kind: 'broker', nodeId, rack: null, endpoints: [], directoryIds: [] });
    }
  }

  commit<Result>({ records, result }: Decision<Result>): Result {
    for (const record of records) this.image.apply(record);
    return result;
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
}

export function newTopic(topic: Partial<NewTopic>): NewTopic {
  return { name: 'orders', numPartitions: USE_DEFAULT, replicationFactor: USE_DEFAULT, overrides: new Map(), ...topic };
}
