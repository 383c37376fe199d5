import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import { refusal } from '../../refusal.ts';
import type { Decision } from '../controller.ts';
import type { ItemDecisions } from '../items.ts';
import type { MetadataImage } from '../metadata-image.ts';
import { NO_LEADER } from '../metadata-records.ts';
import { decideEachPartition, type PartitionName } from './named-partitions.ts';
import { nextPartition } from './next-partition.ts';
import { revisePartitions } from './partition-rules.ts';

const NOT_NEEDED = refusal(ErrorCode.ElectionNotNeeded, 'The partition already has such a leader.');
const NOT_AVAILABLE = {
  preferred: refusal(ErrorCode.PreferredLeaderNotAvailable, 'The preferred replica is not in sync.'),
  unclean: refusal(ErrorCode.EligibleLeadersNotAvailable, 'No broker with a replica is running.'),
};

export function decideElections(
  image: MetadataImage,
  config: BrokerConfig,
  partitions: readonly PartitionName[],
  election: 'preferred' | 'unclean',
): ItemDecisions<undefined> {
  return decideEachPartition(image, config, partitions, (partition, rules) => {
    const isWanted = (leaderId: number): boolean =>
      election === 'preferred' ? leaderId === partition.replicas[0] : leaderId !== NO_LEADER;
    if (isWanted(partition.leaderId)) return NOT_NEEDED;
    const next = nextPartition(partition, rules, { election });
    return isWanted(next.leaderId) ? next : NOT_AVAILABLE[election];
  });
}

/** Gives every partition back to its first replica, where that is in sync. */
export function decidePreferredLeaders(image: MetadataImage, config: BrokerConfig): Decision<undefined> {
  return { records: revisePartitions(image, config, undefined, () => ({ election: 'preferred' })), result: undefined };
}
