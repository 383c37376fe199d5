import type { Replica } from '../replica.ts';
import { isSameReplica, type Voter } from '../voters.ts';
import type { Progress, ProgressTable } from './progress.ts';

export function describeQuorum(replica: Replica, progress: ProgressTable): QuorumDescription {
  const { epoch, key, log, nowMs, writes } = replica;
  const own = { endOffset: writes.durableEndOffset, lastFetchMs: nowMs, lastCaughtUpMs: nowMs };
  const describeVoter = (voter: Voter): Voter & ReplicaDescription => {
    const { id, directoryId } = voter;
    if (isSameReplica(voter, key)) return { ...voter, ...own };
    return { ...voter, ...describeProgress(directoryId === null ? undefined : progress.find({ id, directoryId })) };
  };
  return {
    leaderId: key.id,
    epoch,
    commitOffset: log.commitOffset,
    voters: log.voters.map(describeVoter),
    observers: progress.recentObservers().map((observer) => ({ ...observer.key, ...describeProgress(observer) })),
  };
}

export interface QuorumDescription {
  readonly leaderId: number;
  readonly epoch: number;
  readonly commitOffset: number;
  readonly voters: readonly (Voter & ReplicaDescription)[];
  /** Those that fetched in the last five minutes. */
  readonly observers: readonly ReplicaDescription[];
}

/** Null stands for "not in this epoch". Times are on the clock that the node is handed. */
export interface ReplicaDescription {
  readonly id: number;
  readonly directoryId: string | null;
  readonly endOffset: number | null;
  readonly lastFetchMs: number | null;
  readonly lastCaughtUpMs: number | null;
}

function describeProgress(progress: Progress | undefined): Omit<ReplicaDescription, 'id' | 'directoryId'> {
  if (!progress) return { endOffset: null, lastFetchMs: null, lastCaughtUpMs: null };
  const { endOffset, lastFetchMs, lastCaughtUpMs } = progress;
  return { endOffset, lastFetchMs, lastCaughtUpMs: lastCaughtUpMs === -Infinity ? null : lastCaughtUpMs };
}
