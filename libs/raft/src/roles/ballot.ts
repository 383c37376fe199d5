import type { RequestFailure, Response, VoteRequest } from '../messages.ts';
import type { Replica } from '../replica.ts';
import { isSameReplica, isVoter, majorityOf, seated, type Voter } from '../voters.ts';
import type { Victory } from './role.ts';

/**
 * One round of pre-votes or votes.
 *
 * A candidate with an empty log is a founder, and needs every initial voter. They grant only while their own logs are
 * empty, so while any of them holds an entry no second cluster can form, and the first entry (voters and cluster id)
 * never has a rival. A founder that dies midway either left that entry on some disk, whose owner then wins an ordinary
 * election, or left nothing, and forming starts over. After that a vote counts only from the directory on record.
 *
 * What remains impossible:
 * - Forming while an initial voter is away.
 * - Going on after half or more of the voters lost their disks. The quorum stays down, since committed entries may be gone.
 * - Telling a first start from the loss of every initial voter's disk. They found a new cluster, even if voters
 *   that were added later hold the old one; so keep the configured voters up to date when the quorum grows.
 * - Noticing a disk that was copied or restored from a backup with its directory id, or one that lies about syncs.
 */
export class Ballot {
  readonly preVote: boolean;
  readonly #replica: Replica;
  readonly #isFounding: boolean;
  readonly #electorate: readonly Voter[];
  readonly #granted: Voter[] = [];
  #deniedCount = 0;

  constructor(replica: Replica, preVote: boolean) {
    this.preVote = preVote;
    this.#replica = replica;
    this.#isFounding = replica.log.endOffset === 0;
    this.#electorate = electorateOf(replica);
  }

  get victory(): Victory | null {
    if (this.#granted.length < this.#neededCount) return null;
    const founders = this.#isFounding ? this.#granted.toSorted((left, right) => left.id - right.id) : null;
    return { founders };
  }

  get isLost(): boolean {
    return this.#electorate.length - this.#deniedCount < this.#neededCount;
  }

  get #neededCount(): number {
    return this.#isFounding ? this.#electorate.length : majorityOf(this.#electorate.length);
  }

  canvass(onAnswer: () => void): void {
    const { key, log, outbox, tuning } = this.#replica;
    const foundingIds = this.#isFounding ? this.#electorate.map(({ id }) => id) : [];
    for (const voter of this.#electorate) {
      if (voter.id === key.id) {
        if (this.#isFounding || isSameReplica(voter, key)) this.#granted.push({ ...voter, ...key });
        else this.#deniedCount++;
        continue;
      }
      const recipient = { voterId: voter.id, voterDirectoryId: voter.directoryId };
      const request: VoteRequest = { kind: 'vote', preVote: this.preVote, ...log.end, ...recipient, foundingIds };
      outbox.request(voter.address, request, tuning.requestTimeoutMs, (outcome) => {
        this.#count(voter, outcome);
        onAnswer();
      });
    }
  }

  #count(voter: Voter, outcome: Response | RequestFailure): void {
    if (typeof outcome !== 'string' && outcome.kind === 'vote' && outcome.granted) {
      this.#granted.push({ ...voter, directoryId: outcome.from.directoryId });
    } else {
      this.#deniedCount++;
    }
  }
}

export function electorateOf({ log, options }: Replica): readonly Voter[] {
  if (log.endOffset > 0) return seated(log.voters);
  return options.initialVoters.map(({ id, address }) => ({ id, address, directoryId: null }));
}

export function mayStand({ key, log, options }: Replica): boolean {
  if (log.endOffset === 0) return options.initialVoters.some(({ id }) => id === key.id);
  if (isVoter(log.voters, key)) return true;
  // Until its removal commits, a node may hold the only log that can win (Raft dissertation, 4.2.2).
  return log.isChangingVoters && isVoter(log.membershipBefore(log.votersEndOffset - 1)?.voters ?? [], key);
}
