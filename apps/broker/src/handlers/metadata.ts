import { ErrorCode, Metadata, type MetadataRequest, NO_UUID, randomUuid, type ResponseInput } from '@millrace/protocol';
import { brokerAddresses } from '../controller/broker-addresses.ts';
import { changeItems, uniqueBy } from '../controller/items.ts';
import type { MetadataImage, TopicMetadata } from '../controller/metadata-image.ts';
import { decideTopicCreation, USE_DEFAULT } from '../controller/topic-creation.ts';
import { checkTopicName, isInternalTopic, isReservedName } from '../controller/topic-names.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal } from '../refusal.ts';
import type { Services } from '../services.ts';
import { authorizedOperations } from './authorized-operations.ts';

type AskedTopic = NonNullable<MetadataRequest['topics']>[number];
type TopicAnswer = ResponseInput<typeof Metadata>['topics'][number];

/** Versions 10 and 11 have the field, but no way to answer for an unknown id. */
const FIRST_VERSION_BY_ID = 12;

export const metadata = handle(Metadata, {
  maxVersion: 12,
  requires: ({ topics }) =>
    (topics ?? []).map((topic) => permission('describe', isByName(topic) ? { topic: topic.name } : topic)),
  async answer(request, services, { version, connection }) {
    const topics = await answerTopics(request, version, services);
    const topicAuthorizedOperations = authorizedOperations('topic', request.includeTopicAuthorizedOperations);
    return {
      brokers: brokerAddresses(services.metadata, connection.listenerName),
      clusterId: services.metadata.clusterId,
      controllerId: services.config.nodeId,
      topics: topics.map((topic) => ({ ...topic, topicAuthorizedOperations })),
      clusterAuthorizedOperations: authorizedOperations('cluster', request.includeClusterAuthorizedOperations),
    };
  },
});

async function answerTopics(request: MetadataRequest, version: number, services: Services): Promise<TopicAnswer[]> {
  const { metadata: image, config } = services;
  if (request.topics === null || (version === 0 && request.topics.length === 0)) {
    return Array.from(image.topicsById.values(), described);
  }
  if (version < FIRST_VERSION_BY_ID && !request.topics.every(isByName)) {
    return request.topics.map(({ name, topicId }) => missing(ErrorCode.InvalidRequest, name ?? '', topicId));
  }
  const asked = uniqueBy(
    request.topics,
    (topic) => find(image, topic) ?? (isByName(topic) ? topic.name : topic.topicId),
  );
  const mayCreate = request.allowAutoTopicCreation && config.values['auto.create.topics.enable'];
  const failures = mayCreate ? await createMissing(asked, services) : undefined;

  return asked.map((topic) => {
    const found = find(image, topic);
    if (found) return described(found);
    if (!isByName(topic)) return missing(ErrorCode.UnknownTopicId, null, topic.topicId);
    const errorCode = checkTopicName(topic.name)?.errorCode ?? failures?.get(topic.name);
    return missing(errorCode ?? ErrorCode.UnknownTopicOrPartition, topic.name, NO_UUID);
  });
}

/** Gives the error code of each topic that could not be created. */
async function createMissing(asked: readonly AskedTopic[], services: Services): Promise<Map<string, ErrorCode>> {
  const { controller, config, logger, metadata: image } = services;
  const items = asked
    .filter(isByName)
    .filter(({ name }) => !image.topicsByName.has(name) && !isReservedName(name) && !checkTopicName(name))
    .map(({ name }) => ({ name, numPartitions: USE_DEFAULT, replicationFactor: USE_DEFAULT, overrides: new Map() }));
  if (items.length === 0) return new Map();

  const outcomes = await changeItems(controller, { items }, (latest) =>
    decideTopicCreation(latest, items, { config, newId: randomUuid }),
  );
  const failures = outcomes.flatMap(([{ name }, result]) =>
    isRefusal(result) && result.errorCode !== ErrorCode.TopicAlreadyExists ? { name, ...result } : [],
  );
  // The response has no room for a message.
  const [first] = failures;
  if (first) logger.warn({ topic: first.name, reason: first.errorMessage }, 'Could not create a topic automatically');
  return new Map(failures.map(({ name, errorCode }) => [name, errorCode]));
}

function isByName(topic: AskedTopic): topic is AskedTopic & { name: string } {
  return topic.name !== null && topic.topicId === NO_UUID;
}

function find(image: MetadataImage, topic: AskedTopic): TopicMetadata | undefined {
  return isByName(topic) ? image.topicsByName.get(topic.name) : image.topicsById.get(topic.topicId);
}

function described({ id, name, partitions }: TopicMetadata): TopicAnswer {
  return {
    name,
    topicId: id,
    isInternal: isInternalTopic(name),
    partitions: partitions.map(({ index, leaderId, leaderEpoch, replicas, isr }) => ({
      partitionIndex: index,
      leaderId,
      leaderEpoch,
      replicaNodes: replicas,
      isrNodes: isr,
    })),
  };
}

function missing(errorCode: ErrorCode, name: string | null, topicId: string): TopicAnswer {
  return { errorCode, name, topicId, isInternal: name !== null && isInternalTopic(name), partitions: [] };
}
