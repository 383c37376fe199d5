import type { Header, LogEnd, VoteRequest } from '../messages.ts';
import type { Replica } from '../replica.ts';
import { isSameReplica } from '../voters.ts';

/** Decides on a request from the present epoch, and records a real vote. */
export function castVote(replica: Replica, request: Header & VoteRequest): boolean {
  // A node in touch with a leader helps nobody to unseat it.
  if (replica.leader !== null || isBehind(request, replica.log.end)) return false;
  if (request.preVote) return true;
  if (replica.votedFor !== null) return isSameReplica(replica.votedFor, request.from);
  replica.saveHardState(replica.epoch, request.from);
  return true;
}

/**
 * The candidate's log says who votes, since ours may not have the news yet. It names a directory, so a node that lost
 * its disk, and with it the memory of its votes and entries, is not the one asked.
 */
export function isAskedToVote({ key, options }: Replica, request: VoteRequest): boolean {
  if (request.voterId !== key.id) return false;
  if (request.voterDirectoryId !== null) return request.voterDirectoryId === key.directoryId;
  const { initialVoters } = options;
  return (
    initialVoters.length === request.foundingIds.length &&
    initialVoters.every(({ id }) => request.foundingIds.includes(id))
  );
}

function isBehind(candidate: LogEnd, own: LogEnd): boolean {
  if (candidate.lastEpoch !== own.lastEpoch) return candidate.lastEpoch < own.lastEpoch;
  return candidate.endOffset < own.endOffset;
}
