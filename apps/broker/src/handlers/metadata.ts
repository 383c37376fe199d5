import {
  CreateTopics,
  ErrorCode,
  Metadata,
  type MetadataRequest,
  NO_UUID,
  type ResponseInput,
} from '@millrace/protocol';
import { brokerAddresses } from '../controller/broker-addresses.ts';
import { uniqueBy } from '../controller/items.ts';
import type { MetadataImage, TopicMetadata } from '../controller/metadata-image.ts';
import { NO_LEADER } from '../controller/metadata-records.ts';
import { USE_DEFAULT } from '../controller/replication-factor.ts';
import { checkTopicName, isInternalTopic, isReservedName } from '../controller/topic-names.ts';
import { NO_CONTROLLER } from '../dispatch/forward.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { Services } from '../services.ts';
import { authorizedOperations } from './authorized-operations.ts';

type AskedTopic = NonNullable<MetadataRequest['topics']>[number];
type TopicAnswer = ResponseInput<typeof Metadata>['topics'][number];

/** Versions 10 and 11 have the field, but no way to answer for an unknown id. */
const FIRST_VERSION_BY_ID = 12;

/** Later versions answer with each topic's whole configuration. */
const CREATION = { version: 4, timeoutMs: 3000 };

/** Clients take these for final in a Metadata response, although the next attempt may succeed. */
const PASSING_FAILURES: readonly ErrorCode[] = [
  ErrorCode.RequestTimedOut,
  ErrorCode.NotController,
  ErrorCode.NotEnoughReplicas,
];

export const metadata = handle(Metadata, {
  maxVersion: 12,
  requires: ({ topics }) =>
    (topics ?? []).map((topic) => permission('describe', isByName(topic) ? { topic: topic.name } : topic)),
  async answer(request, services, { version, connection }) {
    const topics = await answerTopics(request, version, services);
    const topicAuthorizedOperations = authorizedOperations('topic', request.includeTopicAuthorizedOperations);
    return {
      brokers: brokerAddresses(services.metadata, connection.listenerName),
      clusterId: services.quorum.clusterId,
      // Clients send admin requests there, and any broker takes them.
      controllerId: services.config.nodeId,
      topics: topics.map((topic) => ({ ...topic, topicAuthorizedOperations })),
      clusterAuthorizedOperations: authorizedOperations('cluster', request.includeClusterAuthorizedOperations),
    };
  },
});

async function answerTopics(request: MetadataRequest, version: number, services: Services): Promise<TopicAnswer[]> {
  const { metadata: image, config } = services;
  if (request.topics === null || (version === 0 && request.topics.length === 0)) {
    return Array.from(image.topicsById.values(), (topic) => described(topic, image));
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
    if (found) return described(found, image);
    if (!isByName(topic)) return missing(ErrorCode.UnknownTopicId, null, topic.topicId);
    const errorCode = checkTopicName(topic.name)?.errorCode ?? failures?.get(topic.name);
    return missing(errorCode ?? ErrorCode.UnknownTopicOrPartition, topic.name, NO_UUID);
  });
}

/** Gives the error code of each topic that could not be created. */
async function createMissing(asked: readonly AskedTopic[], services: Services): Promise<Map<string, ErrorCode>> {
  const { controllerClient, config, logger, metadata: image } = services;
  const names = asked
    .filter(isByName)
    .map(({ name }) => name)
    .filter((name) => !image.topicsByName.has(name) && !isReservedName(name) && !checkTopicName(name));
  if (names.length === 0) return new Map();

  // As in Kafka, what this broker's file sets goes before the controller's defaults.
  const numPartitions = 'num.partitions' in config.properties ? config.values['num.partitions'] : USE_DEFAULT;
  const replicationFactor = config.values['default.replication.factor'];
  const topics = names.map((name) => ({ name, numPartitions, replicationFactor, assignments: [], configs: [] }));
  const response = await controllerClient.call(CreateTopics, { topics, timeoutMs: CREATION.timeoutMs }, CREATION);
  const failures = (response?.topics ?? names.map((name) => ({ name, ...NO_CONTROLLER }))).filter(
    ({ errorCode }) => errorCode !== ErrorCode.None && errorCode !== ErrorCode.TopicAlreadyExists,
  );
  // The response has no room for a message.
  const [first] = failures;
  if (first) logger.warn({ topic: first.name, reason: first.errorMessage }, 'Could not create a topic automatically');
  return new Map(
    failures.map(({ name, errorCode }) => [
      name,
      PASSING_FAILURES.includes(errorCode) ? ErrorCode.LeaderNotAvailable : errorCode,
    ]),
  );
}

function isByName(topic: AskedTopic): topic is AskedTopic & { name: string } {
  return topic.name !== null && topic.topicId === NO_UUID;
}

function find(image: MetadataImage, topic: AskedTopic): TopicMetadata | undefined {
  return isByName(topic) ? image.topicsByName.get(topic.name) : image.topicsById.get(topic.topicId);
}

function described({ id, name, partitions }: TopicMetadata, { brokers }: MetadataImage): TopicAnswer {
  return {
    name,
    topicId: id,
    isInternal: isInternalTopic(name),
    partitions: partitions.map(({ index, leaderId, leaderEpoch, replicas, isr }) => ({
      errorCode: leaderId === NO_LEADER ? ErrorCode.LeaderNotAvailable : ErrorCode.None,
      partitionIndex: index,
      leaderId,
      leaderEpoch,
      replicaNodes: replicas,
      isrNodes: isr,
      offlineReplicas: replicas.filter((id) => brokers.get(id)?.isFenced !== false),
    })),
  };
}

function missing(errorCode: ErrorCode, name: string | null, topicId: string): TopicAnswer {
  return { errorCode, name, topicId, isInternal: name !== null && isInternalTopic(name), partitions: [] };
}
