import { ErrorCode } from '@millrace/protocol';
import { brokerAddresses, type BrokerAddress } from '../controller/broker-addresses.ts';
import { CreateOffsetsTopic } from '../controller/control-messages.ts';
import type { TopicMetadata } from '../controller/metadata-image.ts';
import { NO_LEADER } from '../controller/metadata-records.ts';
import { OFFSETS_TOPIC } from '../controller/topic-names.ts';
import { NO_CONTROLLER } from '../dispatch/forward.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';
import { partitionFor } from './runtime/partition-for.ts';

export type Locate = (groupId: string) => BrokerAddress | Refusal;

type LocatorServices = Pick<Services, 'config' | 'controllerClient' | 'metadata'>;

const CREATION_TIMEOUT_MS = 5000;

/** Gives a way to find groups' coordinators on a listener, having created the offsets topic if there was none. */
export async function coordinatorLocator(services: LocatorServices, listenerName: string): Promise<Locate> {
  const topic = services.metadata.topicsByName.get(OFFSETS_TOPIC) ?? (await createOffsetsTopic(services));
  if (isRefusal(topic)) return () => topic;

  const addresses = brokerAddresses(services.metadata, listenerName);
  return (groupId) => {
    const { leaderId } = topic.partitions[partitionFor(groupId, topic.partitions.length)]!;
    if (leaderId === NO_LEADER) return unavailable("No broker that has the group's offsets is running.");
    const address = addresses.find(({ nodeId }) => nodeId === leaderId);
    return address ?? unavailable(`The group's coordinator has no listener named ${listenerName}.`);
  };
}

async function createOffsetsTopic(services: LocatorServices): Promise<TopicMetadata | Refusal> {
  const settings = services.config.values;
  const request = {
    numPartitions: settings['offsets.topic.num.partitions'],
    replicationFactor: settings['offsets.topic.replication.factor'],
    segmentBytes: settings['offsets.topic.segment.bytes'],
  };
  const response = await services.controllerClient.call(CreateOffsetsTopic, request, {
    timeoutMs: CREATION_TIMEOUT_MS,
  });
  // Another request may have created it first.
  const topic = services.metadata.topicsByName.get(OFFSETS_TOPIC);
  return topic ?? unavailable(`Could not create ${OFFSETS_TOPIC}: ${(response ?? NO_CONTROLLER).errorMessage}`);
}

function unavailable(message: string): Refusal {
  return refusal(ErrorCode.CoordinatorNotAvailable, message);
}
