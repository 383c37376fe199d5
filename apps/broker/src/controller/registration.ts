import type { Decision } from './controller.ts';
import type { BrokerMetadata, MetadataImage } from './metadata-image.ts';
import type { MetadataRecord } from './metadata-records.ts';

/** Records a broker's start. It may have lost unsynced writes, so each partition that it leads begins a new epoch. */
export function registerBroker(image: MetadataImage, broker: BrokerMetadata): Decision<undefined> {
  const records: MetadataRecord[] = [broker];
  for (const { partitions } of image.topicsById.values()) {
    for (const partition of partitions) {
      if (partition.leaderId === broker.nodeId) records.push({ ...partition, leaderEpoch: partition.leaderEpoch + 1 });
    }
  }
  return { records, result: undefined };
}
