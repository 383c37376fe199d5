import type { BrokerConfig } from '../../config/index.ts';
import type { MetadataImage, PartitionMetadata } from '../metadata-image.ts';
import { addReplicas, rotated } from '../partition-placer.ts';
import { defaultReplicationFactor, USE_DEFAULT } from '../replication-factor.ts';
import { OFFSETS_TOPIC } from '../topic-names.ts';
import { isMoving, nextPartition } from './next-partition.ts';
import { partitionRules } from './partition-rules.ts';

/** Starts reassignments that bring the offsets topic up to the factor that it would be created with today. */
export function decideOffsetsGrowth(image: MetadataImage, config: BrokerConfig): PartitionMetadata[] {
  const topic = image.topicsByName.get(OFFSETS_TOPIC);
  if (!topic || config.values['offsets.topic.replication.factor'] !== USE_DEFAULT) return [];
  const factor = defaultReplicationFactor(image, config);
  const rules = partitionRules(image, config)(topic);
  const running = [...image.brokers.values()].filter(({ isFenced }) => !isFenced).sort((a, b) => a.nodeId - b.nodeId);

  return topic.partitions.flatMap((partition) => {
    const { index, replicas } = partition;
    if (isMoving(partition) || replicas.length >= factor) return [];
    const others = running.map(({ nodeId }) => nodeId).filter((id) => !replicas.includes(id));
    if (others.length === 0) return [];
    const moveTo = addReplicas(image, replicas, rotated(others, index), factor);
    return nextPartition(partition, rules, { moveTo });
  });
}
