import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import { refusal, type Refusal } from '../../refusal.ts';
import type { ItemDecisions } from '../items.ts';
import type { MetadataImage, PartitionMetadata } from '../metadata-image.ts';
import { checkReplicas, invalidAssignment } from '../partition-placer.ts';
import { decideEachPartition, type PartitionName } from './named-partitions.ts';
import { isMoving, nextPartition, type PartitionRules } from './next-partition.ts';

export interface Reassignment extends PartitionName {
  /** Null cancels. */
  readonly replicas: readonly number[] | null;
}

export function decideReassignments(
  image: MetadataImage,
  config: BrokerConfig,
  items: readonly Reassignment[],
): ItemDecisions<undefined> {
  return decideEachPartition(image, config, items, (partition, rules, { replicas }) => {
    if (replicas === null) return cancel(partition, rules);
    const problem = checkReplicas(image, replicas);
    return problem ? invalidAssignment(problem) : nextPartition(partition, rules, { moveTo: replicas });
  });
}

/** To cancel is to move back, which must be possible at once. */
function cancel(partition: PartitionMetadata, rules: PartitionRules): PartitionMetadata | Refusal {
  if (!isMoving(partition))
    return refusal(ErrorCode.NoReassignmentInProgress, 'The partition is not being reassigned.');
  const next = nextPartition(partition, rules, { moveTo: partition.movingFrom });
  if (!isMoving(next)) return next;
  const message = `Too few of the former replicas (${partition.movingFrom.join(', ')}) are in sync to go back to them.`;
  return refusal(ErrorCode.InvalidReplicaAssignment, message);
}
