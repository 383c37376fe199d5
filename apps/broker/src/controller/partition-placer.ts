import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../config/index.ts';
import { refusal, type Refusal } from '../refusal.ts';
import { repeated } from './items.ts';
import type { MetadataImage, PartitionMetadata } from './metadata-image.ts';

/** The brokers of each partition, its leader first. */
export type Assignment = readonly (readonly number[])[];

/** Puts the new partitions of one change on brokers, and keeps their sum within `max.partitions`. */
export class PartitionPlacer {
  readonly #brokerIds: readonly number[];
  readonly #maxPartitions: number;
  /** Those of the image, and those placed since. */
  #partitionCount: number;

  constructor(image: MetadataImage, config: BrokerConfig) {
    this.#brokerIds = [...image.brokers.keys()].sort((a, b) => a - b);
    this.#maxPartitions = config.values['max.partitions'];
    this.#partitionCount = image.partitionCount;
  }

  /** Deals replicas out in turn, going on where the last topic stopped, so that small topics spread too. */
  spread(count: number, replicationFactor: number): Assignment | Refusal {
    const brokerIds = this.#brokerIds;
    if (replicationFactor > brokerIds.length) {
      return refusal(
        ErrorCode.InvalidReplicationFactor,
        `Replication factor ${replicationFactor} is larger than the number of brokers, ${brokerIds.length}. ` +
          `Ask for at most ${brokerIds.length}, or for -1 with default.replication.factor unset.`,
      );
    }
    const first = this.#partitionCount;
    return (
      this.#reserve(count) ??
      Array.from({ length: count }, (_, partition) =>
        Array.from(
          { length: replicationFactor },
          (_, rank) => brokerIds[(first + partition + rank) % brokerIds.length]!,
        ),
      )
    );
  }

  /** Takes an assignment that a client made. */
  accept(assignment: Assignment, replicationFactor: number): Assignment | Refusal {
    for (const replicas of assignment) {
      const problem = this.#checkReplicas(replicas, replicationFactor);
      if (problem) return invalidAssignment(problem);
    }
    return this.#reserve(assignment.length) ?? assignment;
  }

  #checkReplicas(replicas: readonly number[], replicationFactor: number): string | undefined {
    if (replicas.length === 0) return 'has a partition without replicas';
    const unknown = replicas.find((id) => !this.#brokerIds.includes(id));
    if (unknown !== undefined) return `names broker ${unknown}, but the brokers are ${this.#brokerIds.join(', ')}`;
    const [twice] = repeated(replicas);
    if (twice !== undefined) return `names broker ${twice} twice for one partition`;
    if (replicas.length === replicationFactor) return undefined;
    return `gives a partition ${replicas.length} replica(s), but the others have ${replicationFactor}`;
  }

  #reserve(count: number): Refusal | undefined {
    if (this.#partitionCount + count > this.#maxPartitions) {
      return refusal(
        ErrorCode.PolicyViolation,
        `The cluster has ${this.#partitionCount} partition(s), and ${count} more would exceed ` +
          `max.partitions, which is ${this.#maxPartitions}.`,
      );
    }
    this.#partitionCount += count;
    return undefined;
  }
}

/** `problem` completes the sentence "The manual assignment …". */
export function invalidAssignment(problem: string): Refusal {
  return refusal(ErrorCode.InvalidReplicaAssignment, `The manual assignment ${problem}.`);
}

export function newPartitions(topicId: string, firstIndex: number, assignment: Assignment): PartitionMetadata[] {
  return assignment.map((replicas, position) => ({
    kind: 'partition',
    topicId,
    index: firstIndex + position,
    replicas: [...replicas],
    isr: [...replicas],
    leaderId: replicas[0]!,
    leaderEpoch: 0,
  }));
}
