import { resolveTopicConfig, type BrokerConfig, type Overrides } from '../../config/index.ts';
import type { BrokerMetadata, MetadataImage, PartitionMetadata, TopicMetadata } from '../metadata-image.ts';
import { differs, nextPartition, type PartitionIntent, type PartitionRules } from './next-partition.ts';

export type RulesOf = (topic: { readonly overrides: Overrides }) => PartitionRules;

/** The rules within one change, whose own broker records count already. */
export function partitionRules(
  image: MetadataImage,
  config: BrokerConfig,
  changedBrokers: readonly BrokerMetadata[] = [],
): RulesOf {
  const brokers = new Map([...image.brokers.values(), ...changedBrokers].map((broker) => [broker.nodeId, broker]));
  const isUnfenced = (brokerId: number): boolean => brokers.get(brokerId)?.isFenced === false;
  const layers = image.configLayers(config);
  const known = new Map<Overrides | undefined, PartitionRules>();
  return ({ overrides }) => {
    const topic = overrides.size > 0 ? overrides : undefined;
    let rules = known.get(topic);
    if (!rules) {
      const values = resolveTopicConfig({ ...layers, topic });
      const allowsUncleanElection = values['unclean.leader.election.enable'];
      rules = { minInSyncReplicas: values['min.insync.replicas'], allowsUncleanElection, isUnfenced };
      known.set(topic, rules);
    }
    return rules;
  };
}

/** The next record of every partition that would change, among those of the changed brokers or else among all. */
export function revisePartitions(
  image: MetadataImage,
  config: BrokerConfig,
  changedBrokers?: readonly BrokerMetadata[],
  intentFor?: (partition: PartitionMetadata) => PartitionIntent,
): PartitionMetadata[] {
  const isConcerned = ({ replicas }: PartitionMetadata): boolean =>
    changedBrokers?.some(({ nodeId }) => replicas.includes(nodeId)) ?? true;
  return revise(image.topicsById.values(), partitionRules(image, config, changedBrokers), isConcerned, intentFor);
}

/** The same among the partitions of some topics, which may be gone by now. */
export function reviseTopics(
  image: MetadataImage,
  config: BrokerConfig,
  topicIds: readonly string[],
): PartitionMetadata[] {
  const topics = topicIds.flatMap((topicId) => image.topicsById.get(topicId) ?? []);
  return revise(topics, partitionRules(image, config), () => true);
}

function revise(
  topics: Iterable<TopicMetadata>,
  rulesOf: RulesOf,
  isConcerned: (partition: PartitionMetadata) => boolean,
  intentFor?: (partition: PartitionMetadata) => PartitionIntent,
): PartitionMetadata[] {
  const records = [];
  for (const topic of topics) {
    for (const partition of topic.partitions) {
      if (!isConcerned(partition)) continue;
      const next = nextPartition(partition, rulesOf(topic), intentFor?.(partition));
      if (differs(partition, next)) records.push(next);
    }
  }
  return records;
}
