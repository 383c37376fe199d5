import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../config/index.ts';
import { refusal, type Refusal } from '../refusal.ts';
import { repeated } from './items.ts';
import type { MetadataImage } from './metadata-image.ts';
import { checkReplicationFactor } from './replication-factor.ts';

/** The brokers of each partition, its preferred leader first. */
export type Assignment = readonly (readonly number[])[];

/** A change is decided and applied in one turn of the event loop. */
const MAX_NEW_PARTITIONS = 10_000;

/** Puts the new partitions of one change on brokers, and keeps their sum within the limits. */
export class PartitionPlacer {
  readonly #image: MetadataImage;
  readonly #config: BrokerConfig;
  /** Fenced brokers too, so that a restart does not leave a lasting imbalance. */
  readonly #ring: readonly number[];
  /** Those of the image, and those placed since. */
  #partitionCount: number;

  constructor(image: MetadataImage, config: BrokerConfig) {
    this.#image = image;
    this.#config = config;
    const brokerIds = [...image.brokers.keys()].sort((a, b) => a - b);
    this.#ring = alternateRacks(image, brokerIds);
    this.#partitionCount = image.partitionCount;
  }

  /** Deals replicas out in turn, going on where the last topic stopped, so that small topics spread too. */
  spread(count: number, replicationFactor: number): Assignment | Refusal {
    const first = this.#partitionCount;
    return (
      checkReplicationFactor(this.#image, this.#config, replicationFactor) ??
      this.#reserve(count) ??
      Array.from({ length: count }, (_, partition) => this.#deal(first + partition, replicationFactor))
    );
  }

  /** Takes an assignment that a client made. */
  accept(assignment: Assignment, replicationFactor: number): Assignment | Refusal {
    for (const replicas of assignment) {
      const problem = checkReplicas(this.#image, replicas);
      if (problem) return invalidAssignment(problem);
      if (replicas.length !== replicationFactor) {
        return invalidAssignment(
          `gives a partition ${replicas.length} replica(s), but the others have ${replicationFactor}`,
        );
      }
      if (!this.#canLead(replicas)) return invalidAssignment('puts a partition only on brokers that are not running');
    }
    return this.#reserve(assignment.length) ?? assignment;
  }

  /** Followers shift with each round, so that a failed broker's partitions fall to all the others. */
  #deal(turn: number, replicationFactor: number): number[] {
    const ring = this.#ring;
    const [leaderId, ...others] = rotated(ring, turn);
    const replicas = addReplicas(
      this.#image,
      [leaderId!],
      rotated(others, Math.floor(turn / ring.length)),
      replicationFactor,
    );
    if (this.#canLead(replicas)) return replicas;
    const running = ring.filter((id) => this.#canLead([id]));
    return this.#deal(turn - (turn % ring.length) + ring.indexOf(running[turn % running.length]!), replicationFactor);
  }

  #canLead(replicas: readonly number[]): boolean {
    return replicas.some((id) => this.#image.brokers.get(id)?.isFenced === false);
  }

  #reserve(count: number): Refusal | undefined {
    const maxPartitions = this.#config.values['max.partitions'];
    if (this.#partitionCount + count > maxPartitions) {
      return refusal(
        ErrorCode.PolicyViolation,
        `The cluster has ${this.#partitionCount} partition(s), and ${count} more would exceed ` +
          `max.partitions, which is ${maxPartitions}.`,
      );
    }
    if (this.#partitionCount - this.#image.partitionCount + count > MAX_NEW_PARTITIONS) {
      const message = `One request may create at most ${MAX_NEW_PARTITIONS} partitions. Add the rest with further requests.`;
      return refusal(ErrorCode.PolicyViolation, message);
    }
    this.#partitionCount += count;
    return undefined;
  }
}

/** Adds candidates until there are `count` replicas: each time the first whose rack has the fewest so far. */
export function addReplicas(
  image: MetadataImage,
  replicas: readonly number[],
  candidates: readonly number[],
  count: number,
): number[] {
  const [chosen, left] = [[...replicas], [...candidates]];
  while (chosen.length < count && left.length > 0) {
    const rackMates = left.map((id) => countRackMates(image, id, chosen));
    chosen.push(...left.splice(rackMates.indexOf(Math.min(...rackMates)), 1));
  }
  return chosen;
}

export function rotated(ids: readonly number[], steps: number): number[] {
  return ids.map((_, position) => ids[(position + steps) % ids.length]!);
}

/** Gives the problem, for `invalidAssignment`. */
export function checkReplicas({ brokers }: MetadataImage, replicas: readonly number[]): string | undefined {
  if (replicas.length === 0) return 'has a partition without replicas';
  const unknown = replicas.find((id) => !brokers.has(id));
  if (unknown !== undefined) return `names broker ${unknown}, but the brokers are ${[...brokers.keys()].join(', ')}`;
  const [twice] = repeated(replicas);
  return twice === undefined ? undefined : `names broker ${twice} twice for one partition`;
}

/** `problem` completes the sentence "The manual assignment …". */
export function invalidAssignment(problem: string): Refusal {
  return refusal(ErrorCode.InvalidReplicaAssignment, `The manual assignment ${problem}.`);
}

/** The first broker of each rack, then the second of each, and so on. */
function alternateRacks(image: MetadataImage, brokerIds: readonly number[]): number[] {
  return brokerIds
    .map((id, position) => ({
      id,
      rack: image.brokers.get(id)!.rack ?? '',
      rank: countRackMates(image, id, brokerIds.slice(0, position)),
    }))
    .sort((a, b) => a.rank - b.rank || Number(a.rack > b.rack) - Number(a.rack < b.rack))
    .map(({ id }) => id);
}

/** A broker without a rack shares none. */
function countRackMates({ brokers }: MetadataImage, brokerId: number, others: readonly number[]): number {
  const rack = brokers.get(brokerId)?.rack;
  return rack ? others.filter((id) => brokers.get(id)?.rack === rack).length : 0;
}
