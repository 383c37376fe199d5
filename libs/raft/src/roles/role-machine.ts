import { Leader } from '../leader/leader.ts';
import type { EndEpochRequest, Header, Request, ResponseBody } from '../messages.ts';
import type { Replica } from '../replica.ts';
import { isSameReplica, type Endpoint } from '../voters.ts';
import { Follower } from './follower.ts';
import type { Role, Transitions, Victory } from './role.ts';
import { Seeker } from './seeker.ts';
import { castVote, isAskedToVote } from './vote.ts';

/**
 * Moves a node between its roles as messages come.
 *
 *   Seeker   -> Follower  the leader itself is heard from
 *   Seeker   -> Leader    it wins a pre-vote and then a vote
 *   Follower -> Seeker    a higher epoch; or the leader is silent, dead or has resigned
 *   Leader   -> Seeker    a higher epoch; or it resigns, is removed, hears from no majority or has a hung disk
 */
export class RoleMachine implements Transitions {
  readonly #replica: Replica;
  #role: Role;

  constructor(replica: Replica) {
    this.#replica = replica;
    const seeker = new Seeker(replica, this, replica.randomisedMs(replica.tuning.electionStaggerMs));
    this.#role = seeker;
    seeker.standIfAlone();
  }

  get role(): Role {
    return this.#role;
  }

  get leader(): Leader | null {
    return this.#role instanceof Leader ? this.#role : null;
  }

  seek(electionDelayMs: number): Seeker {
    this.#leave(null);
    return (this.#role = new Seeker(this.#replica, this, electionDelayMs));
  }

  follow(leader: Endpoint): void {
    this.#leave(leader);
    this.#role = new Follower(this.#replica, this, leader);
  }

  lead(victory: Victory): void {
    const { id, address } = this.#replica.options;
    this.#leave({ id, address });
    this.#role = new Leader(this.#replica, this, victory);
  }

  /** Learns what any message of our own cluster tells: a higher epoch, or that its sender leads. */
  observe({ epoch, from, leader }: Header): void {
    const replica = this.#replica;
    if (epoch > replica.epoch) {
      replica.saveHardState(epoch, null);
      if (this.#role instanceof Seeker) this.#role.abandonBallot();
      else this.seek(replica.randomisedMs(replica.tuning.electionTimeoutMs));
    }
    const isFromLeader = epoch === replica.epoch && leader?.id === from.id && from.id !== replica.key.id;
    if (isFromLeader && this.#role instanceof Seeker) this.follow(leader);
  }

  /** Returns null if the request was parked, to be answered later. */
  answer(request: Request, token: unknown): ResponseBody | null {
    if (!this.#isRecipient(request)) return { kind: 'refused', reason: 'wrong-recipient' };
    this.observe(request);
    if (request.epoch < this.#replica.epoch) return { kind: 'refused', reason: 'stale-epoch' };

    switch (request.kind) {
      case 'vote': {
        const granted = castVote(this.#replica, request);
        if (granted && !request.preVote && this.#role instanceof Seeker) this.#role.giveWay();
        return { kind: 'vote', granted };
      }
      case 'begin-epoch':
        return { kind: 'acknowledged' };
      case 'end-epoch':
        if (!this.leader) this.#succeed(request);
        return { kind: 'acknowledged' };
      case 'fetch':
      case 'fetch-snapshot':
        return this.leader ? this.leader.fetches.serve(request, token) : { kind: 'refused', reason: 'not-leader' };
    }
  }

  #isRecipient(request: Request): boolean {
    const { key } = this.#replica;
    if (request.kind === 'vote') return isAskedToVote(this.#replica, request);
    if (request.kind === 'begin-epoch') return isSameReplica(request.voter, key);
    return request.kind !== 'end-epoch' || request.successors.some((successor) => isSameReplica(successor, key));
  }

  #succeed({ successors }: EndEpochRequest): void {
    const place = successors.findIndex((successor) => isSameReplica(successor, this.#replica.key));
    const seeker = this.seek(this.#replica.turnMs(place + 1));
    // A pre-vote would be turned down by voters that the news has not reached yet.
    if (place === 0) seeker.stand({ preVote: false });
  }

  #leave(nextLeader: Endpoint | null): void {
    this.#replica.leader = nextLeader;
    this.#replica.outbox.dropListeners();
    this.leader?.fetches.refuseParked();
  }
}
