import type { Refusal } from '../ready.ts';
import type { Replica } from '../replica.ts';
import { seated, type SeatedVoter, type Voter } from '../voters.ts';
import type { ProgressTable } from './progress.ts';

/** The next voters differ from the last by one counted replica at most, so that their majorities overlap. */
export type VoterChange = readonly Voter[] | Refusal;

export function withVoter({ log }: Replica, progress: ProgressTable, voter: SeatedVoter): VoterChange {
  if (log.voters.some(({ id }) => id === voter.id)) return 'already-voter';
  if (!progress.isCaughtUp(voter)) return 'not-caught-up';
  return [...log.voters, { id: voter.id, directoryId: voter.directoryId, address: voter.address }];
}

export function withoutVoter({ log }: Replica, voterId: number): VoterChange {
  const remaining = log.voters.filter(({ id }) => id !== voterId);
  if (remaining.length === log.voters.length) return 'not-voter';
  return seated(remaining).length === 0 ? 'last-voter' : remaining;
}

/**
 * The next step in handing a voter's seat to the same node on a new disk: first vacate it, then fill it. The vacancy
 * is in the log, so a later leader finishes the job. The old identity must have fallen silent, or two processes
 * with one id would take the seat from each other for ever.
 */
export function nextReplacementStep(replica: Replica, progress: ProgressTable, electedAtMs: number): Voter[] | null {
  const { key, log, nowMs, tuning } = replica;
  for (const seat of log.voters) {
    if (seat.id === key.id) continue;
    const { id, directoryId } = seat;
    if (directoryId !== null) {
      const heardAtMs = Math.max(electedAtMs, progress.lastFetchMsOf({ id, directoryId }));
      if (nowMs - heardAtMs < tuning.fetchTimeoutMs) continue;
    }
    const heir = progress.recentObservers().find(({ key }) => key.id === id && progress.isCaughtUp(key));
    if (!heir) continue;
    const next = { ...seat, directoryId: directoryId === null ? heir.key.directoryId : null };
    return log.voters.with(log.voters.indexOf(seat), next);
  }
  return null;
}
