import { ErrorCode } from '@millrace/protocol';
import { type BrokerConfig, checkTopicConfig } from '../config/index.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';
import { changeItems, decideEach, type ItemDecisions, repeated } from './items.ts';
import type { MetadataImage, TopicMetadata } from './metadata-image.ts';
import { type MetadataRecord, overrideList } from './metadata-records.ts';
import { type Assignment, invalidAssignment, PartitionPlacer } from './partition-placer.ts';
import { firstPartition } from './partitions/next-partition.ts';
import { partitionRules } from './partitions/partition-rules.ts';
import { checkReplicationFactor, defaultReplicationFactor, USE_DEFAULT } from './replication-factor.ts';
import { checkTopicName, collisionKey, isReservedName } from './topic-names.ts';

export interface NewTopic {
  readonly name: string;
  /** -1, here and in `replicationFactor`, leaves it to `assignments` or to the default. */
  readonly numPartitions: number;
  readonly replicationFactor: number;
  readonly assignments?: readonly { readonly partitionIndex: number; readonly brokerIds: readonly number[] }[];
  readonly overrides: ReadonlyMap<string, string | null>;
}

export interface CreationContext {
  readonly config: BrokerConfig;
  readonly newId: () => string;
  /** Only the broker itself may take a reserved name. */
  readonly isByBroker?: boolean;
}

interface CreationRequest {
  readonly items: readonly NewTopic[];
  readonly validateOnly?: boolean;
  readonly isByBroker?: boolean;
}

const WAIT_FOR_BROKERS_MS = 2000;
const LOOK_FOR_BROKERS_MS = 50;

/** While a cluster starts, its first broker serves before the last has registered. So this waits a little for them. */
export async function createTopicsWhenPossible(
  {
    controller,
    config,
    clock,
    metadata,
    randomUuid,
  }: Pick<NodeServices, 'controller' | 'config' | 'clock' | 'metadata' | 'randomUuid'>,
  request: CreationRequest,
): Promise<[NewTopic, TopicMetadata | Refusal][]> {
  const { items, isByBroker } = request;
  const toPlace = items.filter(({ name, assignments }) => !assignments?.length && !metadata.topicsByName.has(name));
  const lacksBrokers = ({ replicationFactor }: NewTopic): boolean => {
    const factor = orDefault(replicationFactor, defaultReplicationFactor(metadata, config));
    return checkReplicationFactor(metadata, config, factor)?.errorCode === ErrorCode.NotEnoughReplicas;
  };
  for (let waitedMs = 0; waitedMs < WAIT_FOR_BROKERS_MS; waitedMs += LOOK_FOR_BROKERS_MS) {
    if (!controller.isActive || !toPlace.some(lacksBrokers)) break;
    await new Promise<void>((resolve) => clock.after(LOOK_FOR_BROKERS_MS, resolve));
  }
  return changeItems(controller, request, (image) =>
    decideTopicCreation(image, items, { config, newId: randomUuid, isByBroker }),
  );
}

export function decideTopicCreation(
  image: MetadataImage,
  topics: readonly NewTopic[],
  { config, newId, isByBroker = false }: CreationContext,
): ItemDecisions<TopicMetadata> {
  const duplicates = repeated(topics.map(({ name }) => name));
  const newNamesByKey = new Map<string, string>();
  const placer = new PartitionPlacer(image, config);
  const layers = image.configLayers(config);
  const rulesOf = partitionRules(image, config);

  return decideEach(topics, (topic) => {
    const { name } = topic;
    if (duplicates.has(name)) return refusal(ErrorCode.InvalidRequest, 'Duplicate topic name.');
    if (image.topicsByName.has(name)) return refusal(ErrorCode.TopicAlreadyExists, `Topic '${name}' already exists.`);
    if (isReservedName(name) && !isByBroker) {
      return refusal(ErrorCode.InvalidRequest, `The name '${name}' is reserved for a topic that the broker creates.`);
    }
    const badName = checkTopicName(name) ?? checkCollision(name, image, newNamesByKey);
    if (badName) return badName;

    const problem = checkTopicConfig(topic.overrides, layers);
    if (problem) return refusal(ErrorCode.InvalidConfig, problem);
    const overrides = topic.overrides as ReadonlyMap<string, string>;

    const assignment = topic.assignments?.length ? placeAsTold(topic, placer) : place(topic, placer, image, config);
    if (isRefusal(assignment)) return assignment;

    newNamesByKey.set(collisionKey(name), name);
    const id = newId();
    const rules = rulesOf({ overrides });
    const partitions = assignment.map((replicas, index) => firstPartition(id, index, replicas, rules));
    const created = { id, name, overrides, partitions };
    return { records: recordsOf(created), result: created };
  });
}

function checkCollision(
  name: string,
  image: MetadataImage,
  newNamesByKey: ReadonlyMap<string, string>,
): Refusal | undefined {
  const other = image.collidingName(name) ?? newNamesByKey.get(collisionKey(name));
  if (other === undefined) return undefined;
  return refusal(
    ErrorCode.InvalidTopicException,
    `Topic '${name}' collides with '${other}': '.' and '_' count as one.`,
  );
}

function place(
  { numPartitions, replicationFactor }: NewTopic,
  placer: PartitionPlacer,
  image: MetadataImage,
  config: BrokerConfig,
): Assignment | Refusal {
  if (replicationFactor < 1 && replicationFactor !== USE_DEFAULT) {
    return refusal(ErrorCode.InvalidReplicationFactor, 'Replication factor must be at least 1, or -1 for the default.');
  }
  if (numPartitions < 1 && numPartitions !== USE_DEFAULT) {
    return refusal(ErrorCode.InvalidPartitions, 'Number of partitions must be at least 1, or -1 for the default.');
  }
  const factor = orDefault(replicationFactor, defaultReplicationFactor(image, config));
  return placer.spread(orDefault(numPartitions, config.values['num.partitions']), factor);
}

function placeAsTold(
  { numPartitions, replicationFactor, assignments = [] }: NewTopic,
  placer: PartitionPlacer,
): Assignment | Refusal {
  if (numPartitions !== USE_DEFAULT || replicationFactor !== USE_DEFAULT) {
    const message = 'With a manual assignment, the number of partitions and the replication factor must be -1.';
    return refusal(ErrorCode.InvalidRequest, message);
  }
  const inOrder = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (inOrder.some(({ partitionIndex }, index) => partitionIndex !== index)) {
    return invalidAssignment(`must name each partition from 0 to ${inOrder.length - 1} once`);
  }
  const assignment = inOrder.map(({ brokerIds }) => brokerIds);
  return placer.accept(assignment, assignment[0]!.length);
}

function orDefault(value: number, fallback: number): number {
  return value === USE_DEFAULT ? fallback : value;
}

function recordsOf({ id: topicId, name, overrides, partitions }: TopicMetadata): MetadataRecord[] {
  const config = { kind: 'topic-config', topicId, overrides: overrideList(overrides) } as const;
  return [{ kind: 'topic', topicId, name }, ...(overrides.size > 0 ? [config] : []), ...partitions];
}
