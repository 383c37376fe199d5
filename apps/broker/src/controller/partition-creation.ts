import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../config/index.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import { decideEach, type ItemDecisions, repeated } from './items.ts';
import type { MetadataImage, TopicMetadata } from './metadata-image.ts';
import { type Assignment, invalidAssignment, PartitionPlacer } from './partition-placer.ts';
import { firstPartition, isMoving } from './partitions/next-partition.ts';
import { partitionRules } from './partitions/partition-rules.ts';
import { OFFSETS_TOPIC, unknownTopic } from './topic-names.ts';

export interface TopicGrowth {
  readonly name: string;
  /** The new total. */
  readonly count: number;
  /** For the added partitions only. */
  readonly assignments: readonly { readonly brokerIds: readonly number[] }[] | null;
}

/** Five digits after the longest topic name make the longest name that a folder may have. */
const MAX_TOPIC_PARTITIONS = 100_000;

export function decidePartitionCreation(
  image: MetadataImage,
  growths: readonly TopicGrowth[],
  config: BrokerConfig,
): ItemDecisions<undefined> {
  const duplicates = repeated(growths.map(({ name }) => name));
  const placer = new PartitionPlacer(image, config);
  const rulesOf = partitionRules(image, config);

  return decideEach(growths, (growth) => {
    if (duplicates.has(growth.name)) return refusal(ErrorCode.InvalidRequest, 'Duplicate topic name.');
    const topic = image.topicsByName.get(growth.name);
    if (!topic) return unknownTopic(growth.name);
    if (topic.name === OFFSETS_TOPIC) {
      const message = `Adding partitions to ${OFFSETS_TOPIC} would part groups from their committed offsets.`;
      return refusal(ErrorCode.InvalidRequest, message);
    }
    const assignment = place(topic, growth, placer);
    if (isRefusal(assignment)) return assignment;
    const records = assignment.map((replicas, position) =>
      firstPartition(topic.id, topic.partitions.length + position, replicas, rulesOf(topic)),
    );
    return { records, result: undefined };
  });
}

function place(
  { name, partitions }: TopicMetadata,
  { count, assignments }: TopicGrowth,
  placer: PartitionPlacer,
): Assignment | Refusal {
  const added = count - partitions.length;
  if (added < 1) {
    const message = `Topic '${name}' already has ${partitions.length} partition(s), so ${count} is not an increase.`;
    return refusal(ErrorCode.InvalidPartitions, message);
  }
  if (count > MAX_TOPIC_PARTITIONS) {
    return refusal(ErrorCode.PolicyViolation, `A topic may have at most ${MAX_TOPIC_PARTITIONS} partitions.`);
  }
  const first = partitions[0]!;
  const replicationFactor = (isMoving(first) ? first.movingTo : first.replicas).length;
  if (assignments === null) return placer.spread(added, replicationFactor);
  if (assignments.length !== added) {
    return invalidAssignment(`has ${assignments.length} partition(s), but ${added} would be added`);
  }
  const assignment = assignments.map(({ brokerIds }) => brokerIds);
  return placer.accept(assignment, replicationFactor);
}
