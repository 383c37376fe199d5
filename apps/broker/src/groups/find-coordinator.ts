import { ErrorCode } from '@millrace/protocol';
import { brokerAddresses, type BrokerAddress } from '../controller/broker-addresses.ts';
import type { TopicMetadata } from '../controller/metadata-image.ts';
import { createTopic } from '../controller/topic-creation.ts';
import { OFFSETS_TOPIC } from '../controller/topic-names.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';
import { partitionFor } from './runtime/partition-for.ts';

export type Locate = (groupId: string) => BrokerAddress | Refusal;

type LocatorServices = Pick<Services, 'config' | 'controller' | 'metadata'>;

/** Gives a way to find groups' coordinators on a listener, having created the offsets topic if there was none. */
export async function coordinatorLocator(services: LocatorServices, listenerName: string): Promise<Locate> {
  const topic = services.metadata.topicsByName.get(OFFSETS_TOPIC) ?? (await createOffsetsTopic(services));
  if (isRefusal(topic)) return () => topic;

  const addresses = brokerAddresses(services.metadata, listenerName);
  return (groupId) => {
    const { leaderId } = topic.partitions[partitionFor(groupId, topic.partitions.length)]!;
    const address = addresses.find(({ nodeId }) => nodeId === leaderId);
    return address ?? unavailable(`The group's coordinator has no listener named ${listenerName}.`);
  };
}

async function createOffsetsTopic(services: LocatorServices): Promise<TopicMetadata | Refusal> {
  const settings = services.config.values;
  const refused = await createTopic(services, {
    name: OFFSETS_TOPIC,
    numPartitions: settings['offsets.topic.num.partitions'],
    replicationFactor: settings['offsets.topic.replication.factor'],
    overrides: new Map([
      ['cleanup.policy', 'compact'],
      ['compression.type', 'producer'],
      ['segment.bytes', String(settings['offsets.topic.segment.bytes'])],
    ]),
  });
  // Another request may have created it first.
  const topic = services.metadata.topicsByName.get(OFFSETS_TOPIC);
  return topic ?? unavailable(`Could not create ${OFFSETS_TOPIC}: ${refused?.errorMessage ?? 'it was deleted.'}`);
}

function unavailable(message: string): Refusal {
  return refusal(ErrorCode.CoordinatorNotAvailable, message);
}
