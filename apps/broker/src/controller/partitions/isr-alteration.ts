import { ErrorCode, type RequestOf } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import type { AlterIsr } from '../control-messages.ts';
import type { Decision } from '../controller.ts';
import { repeated } from '../items.ts';
import type { MetadataImage, PartitionMetadata } from '../metadata-image.ts';
import { nextPartition } from './next-partition.ts';
import { partitionRules } from './partition-rules.ts';

type Request = RequestOf<typeof AlterIsr>;

/**
 * A proposal that is turned down gets a record too. That ends the leader's wait, and it makes every delayed copy of
 * the request stale, so that none is granted after the leader has stopped counting on the newcomers.
 */
export function decideIsrAlteration(
  image: MetadataImage,
  config: BrokerConfig,
  request: Request,
): Decision<{ errorCode: ErrorCode }> {
  if (image.brokers.get(request.brokerId)?.brokerEpoch !== request.brokerEpoch) {
    return { records: [], result: { errorCode: ErrorCode.StaleBrokerEpoch } };
  }
  const rulesOf = partitionRules(image, config);
  const records = new Map<PartitionMetadata, PartitionMetadata>();
  for (const item of request.partitions) {
    const partition = image.partition(item);
    if (partition?.leaderId !== request.brokerId || records.has(partition)) continue;
    if (partition.leaderEpoch !== item.leaderEpoch || partition.partitionEpoch !== item.partitionEpoch) continue;
    const isr = isAcceptable(image, partition, item.isr) ? item.isr.map(({ brokerId }) => brokerId) : partition.isr;
    records.set(partition, nextPartition(partition, rulesOf(image.topicsById.get(item.topicId)!), { isr }));
  }
  return { records: [...records.values()], result: { errorCode: ErrorCode.None } };
}

function isAcceptable(
  image: MetadataImage,
  partition: PartitionMetadata,
  members: Request['partitions'][number]['isr'],
): boolean {
  const ids = members.map(({ brokerId }) => brokerId);
  if (!ids.includes(partition.leaderId) || repeated(ids).size > 0) return false;
  return members.every(({ brokerId, brokerEpoch }) => {
    if (partition.isr.includes(brokerId)) return true;
    // The epoch shows that the process which caught up is the one that runs now (KIP-903).
    const broker = image.brokers.get(brokerId);
    return partition.replicas.includes(brokerId) && broker?.brokerEpoch === brokerEpoch && !broker.isFenced;
  });
}
