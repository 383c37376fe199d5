import { ErrorCode, NO_UUID } from '@millrace/protocol';
import type { Appended, Endpoint, RaftNode, Refusal as RaftRefusal, ReplicaKey } from '@millrace/raft';
import { NotLeaderError, type MetadataLog } from '../controller/metadata-log.ts';
import { refusal, type Refusal } from '../refusal.ts';
import type { QuorumPeers } from './quorum-peers.ts';
import type { RaftDriver, Respond } from './raft-driver.ts';

interface VoterChangesOptions {
  readonly driver: RaftDriver;
  readonly peers: QuorumPeers;
  readonly fetchTimeoutMs: number;
  readonly whenApplied: (appended: Appended & { ok: true }) => Promise<void>;
}

export const NOT_LEADER = refusal(ErrorCode.NotLeaderOrFollower, 'This node does not lead the quorum.');

const REFUSALS: Partial<Record<RaftRefusal, Refusal>> = {
  'change-in-progress': refusal(ErrorCode.RequestTimedOut, 'Another change of the voters is under way.'),
  'already-voter': refusal(ErrorCode.DuplicateVoter, 'A node with this id is a voter already.'),
  'not-caught-up': refusal(ErrorCode.RequestTimedOut, 'The node has not caught up with the metadata log yet.'),
  'last-voter': refusal(ErrorCode.InvalidRequest, 'The last voter cannot be removed.'),
};

/** Adds and removes voters for an operator, and refuses what would leave the quorum without a working majority. */
export class VoterChanges {
  readonly #options: VoterChangesOptions;

  constructor(options: VoterChangesOptions) {
    this.#options = options;
  }

  /** Resolves to undefined when the change has committed. */
  async add(voter: ReplicaKey & Endpoint, timeoutMs: number): Promise<Refusal | undefined> {
    const { driver, peers } = this.#options;
    const quorum = driver.input((raft, nowMs) => raft.describe(nowMs));
    if (!quorum) return NOT_LEADER;
    if (quorum.voters.some(({ id }) => id === voter.id)) return REFUSALS['already-voter'];

    const found = await peers.identify(voter.address, timeoutMs);
    if (!found) return refusal(ErrorCode.RequestTimedOut, `No controller answers at ${voter.address}.`);
    if (found.id !== voter.id || found.directoryId !== voter.directoryId) {
      const message = `The controller at ${voter.address} is node ${found.id} with the directory id ${found.directoryId}.`;
      return refusal(ErrorCode.InvalidVoterKey, message);
    }
    return this.#commit((raft, nowMs) => raft.addVoter(voter, nowMs));
  }

  /** Resolves to undefined when the change has committed. */
  remove({ id, directoryId }: ReplicaKey): Promise<Refusal | undefined> {
    return this.#commit((raft, nowMs) => {
      const voters = raft.describe(nowMs)?.voters;
      if (!voters) return NOT_LEADER;
      if (!voters.some((voter) => voter.id === id && (voter.directoryId ?? NO_UUID) === directoryId)) {
        return refusal(ErrorCode.VoterNotFound, `No voter has the id ${id} and the directory id ${directoryId}.`);
      }
      const remaining = voters.filter((voter) => voter.id !== id && voter.directoryId !== null);
      const alive = remaining.filter(
        (voter) => nowMs - (voter.lastFetchMs ?? -Infinity) < this.#options.fetchTimeoutMs,
      );
      if (remaining.length > 0 && alive.length * 2 <= remaining.length) {
        return refusal(
          ErrorCode.InvalidRequest,
          `Without voter ${id}, too few of the others are up to form a majority.`,
        );
      }
      return raft.removeVoter(id);
    });
  }

  async #commit(change: (raft: RaftNode<Respond>, nowMs: number) => Appended | Refusal): Promise<Refusal | undefined> {
    const outcome = this.#options.driver.input(change) ?? NOT_LEADER;
    if ('errorCode' in outcome) return outcome;
    if (!outcome.ok) return REFUSALS[outcome.refusal] ?? NOT_LEADER;
    try {
      await this.#options.whenApplied(outcome);
      return undefined;
    } catch (error) {
      const cause = error instanceof NotLeaderError ? 'The leader changed' : 'The leader failed';
      return refusal(ErrorCode.RequestTimedOut, `${cause} meanwhile, so the change may or may not hold.`);
    }
  }
}

/** A request that names no cluster is meant for any. */
export function checkClusterId(named: string | null, { clusterId }: MetadataLog): Refusal | undefined {
  if (named === null || named === clusterId) return undefined;
  return refusal(ErrorCode.InconsistentClusterId, `The request is for another cluster than ${clusterId}.`);
}
