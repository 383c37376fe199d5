/** One life of a node's disk (KIP-853). A node that loses its disk comes back as another replica. */
export interface ReplicaKey {
  readonly id: number;
  readonly directoryId: string;
}

export interface Endpoint {
  readonly id: number;
  /** Means nothing to the core, which only compares it and hands it back. */
  readonly address: string;
}

export interface Voter extends Endpoint {
  /** Null while the seat is vacant, between the two steps that replace a lost disk. A vacant seat counts for nothing. */
  readonly directoryId: string | null;
}

export type SeatedVoter = Voter & ReplicaKey;

export function seated(voters: readonly Voter[]): SeatedVoter[] {
  return voters.filter((voter): voter is SeatedVoter => voter.directoryId !== null);
}

export function isSameReplica(left: Pick<Voter, 'id' | 'directoryId'>, right: ReplicaKey): boolean {
  return left.id === right.id && left.directoryId === right.directoryId;
}

export function isVoter(voters: readonly Voter[], replica: ReplicaKey): boolean {
  return voters.some((voter) => isSameReplica(voter, replica));
}

export function majorityOf(count: number): number {
  return Math.floor(count / 2) + 1;
}

/** The highest value that a majority of the voters has reached. */
export function reachedByMajority(voters: readonly Voter[], valueOf: (voter: SeatedVoter) => number): number {
  const descending = seated(voters)
    .map(valueOf)
    .sort((left, right) => right - left);
  return descending[majorityOf(descending.length) - 1]!;
}
