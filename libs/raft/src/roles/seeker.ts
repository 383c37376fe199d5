import type { Replica } from '../replica.ts';
import { Ballot, electorateOf, mayStand } from './ballot.ts';
import { Prober } from './prober.ts';
import type { Role, Transitions } from './role.ts';

/** Undecided elections get up to this many times longer, so that slow disks and links can finish one. */
const MAX_PATIENCE = 8;

/** A node without a leader. It asks around for one and, if it is a voter, stands for election. */
export class Seeker implements Role {
  readonly #replica: Replica;
  readonly #transitions: Transitions;
  readonly #prober: Prober;
  #ballot: Ballot | null = null;
  #electionAtMs: number;
  #patience = 1;

  constructor(replica: Replica, transitions: Transitions, electionDelayMs: number) {
    this.#replica = replica;
    this.#transitions = transitions;
    this.#prober = new Prober(replica);
    this.#electionAtMs = replica.nowMs + electionDelayMs;
  }

  tick(): void {
    if (this.#replica.nowMs >= this.#electionAtMs) this.stand({ preVote: true });
  }

  flush(): void {
    this.#prober.flush();
  }

  nextDeadlineMs(): number {
    return Math.min(this.#prober.nextDeadlineMs(), mayStand(this.#replica) ? this.#electionAtMs : Infinity);
  }

  standIfAlone(): void {
    const [first, second] = electorateOf(this.#replica);
    if (first?.id === this.#replica.key.id && !second) this.stand({ preVote: false });
  }

  stand({ preVote }: { preVote: boolean }): void {
    const replica = this.#replica;
    if (!mayStand(replica)) return;
    if (!preVote) replica.saveHardState(replica.epoch + 1, replica.key);
    if (this.#ballot?.preVote === false) this.#patience = Math.min(this.#patience * 2, MAX_PATIENCE);
    this.giveWay();

    const ballot = (this.#ballot = new Ballot(replica, preVote));
    ballot.canvass(() => this.#tally(ballot));
    this.#tally(ballot);
  }

  /** Leaves time for an election to finish. */
  giveWay(): void {
    const replica = this.#replica;
    this.#ballot = null;
    this.#electionAtMs = replica.nowMs + replica.randomisedMs(replica.tuning.electionTimeoutMs * this.#patience);
  }

  /** Votes from an earlier epoch are void. The timer runs on, so that a candidate that cannot win delays nobody. */
  abandonBallot(): void {
    this.#ballot = null;
  }

  #tally(ballot: Ballot): void {
    if (ballot !== this.#ballot) return;
    const { victory } = ballot;
    if (!victory && !ballot.isLost) return;

    this.#ballot = null;
    const replica = this.#replica;
    if (!victory) this.#electionAtMs = replica.nowMs + replica.randomisedMs(replica.tuning.electionStaggerMs * 1.5);
    else if (ballot.preVote) this.stand({ preVote: false });
    else this.#transitions.lead(victory);
  }
}
