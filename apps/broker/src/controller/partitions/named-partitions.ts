import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import { isRefusal, refusal, type Refusal } from '../../refusal.ts';
import { decideEach, repeated, type ItemDecisions } from '../items.ts';
import type { MetadataImage, PartitionMetadata } from '../metadata-image.ts';
import { unknownTopic } from '../topic-names.ts';
import { differs, type PartitionRules } from './next-partition.ts';
import { partitionRules } from './partition-rules.ts';

/** A partition as admin requests name it. */
export interface PartitionName {
  readonly topic: string;
  readonly index: number;
}

/** Finds each item's partition, and asks `decide` for its next record. */
export function decideEachPartition<Item extends PartitionName>(
  image: MetadataImage,
  config: BrokerConfig,
  items: readonly Item[],
  decide: (partition: PartitionMetadata, rules: PartitionRules, item: Item) => PartitionMetadata | Refusal,
): ItemDecisions<undefined> {
  const duplicates = repeated(items.map(({ topic, index }) => image.topicsByName.get(topic)?.partitions[index]));
  const rulesOf = partitionRules(image, config);
  return decideEach(items, (item) => {
    const topic = image.topicsByName.get(item.topic);
    if (!topic) return unknownTopic(item.topic);
    const partition = topic.partitions[item.index];
    if (!partition)
      return refusal(ErrorCode.UnknownTopicOrPartition, `Topic '${topic.name}' has no partition ${item.index}.`);
    if (duplicates.has(partition)) return refusal(ErrorCode.InvalidRequest, 'The request names the partition twice.');
    const next = decide(partition, rulesOf(topic), item);
    return isRefusal(next) ? next : { records: differs(partition, next) ? [next] : [], result: undefined };
  });
}

export function allPartitions(image: MetadataImage): PartitionName[] {
  return [...image.topicsById.values()].flatMap(({ name, partitions }) =>
    partitions.map(({ index }) => ({ topic: name, index })),
  );
}

/** Nests answers as responses do. */
export function byTopic<Answer>(answers: readonly (readonly [topic: string, answer: Answer])[]): [string, Answer[]][] {
  const topics = new Map<string, Answer[]>();
  for (const [topic, answer] of answers) {
    if (!topics.has(topic)) topics.set(topic, []);
    topics.get(topic)!.push(answer);
  }
  return [...topics];
}
