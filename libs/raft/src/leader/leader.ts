import type { EntryBody } from '../log/durable-state.ts';
import type { Appended, Refusal } from '../ready.ts';
import type { Replica } from '../replica.ts';
import type { Role, Transitions, Victory } from '../roles/role.ts';
import { isSameReplica, isVoter, reachedByMajority, type SeatedVoter, type Voter } from '../voters.ts';
import { Announcer } from './announcer.ts';
import { FetchServer } from './fetch-server.ts';
import { ProgressTable } from './progress.ts';
import { nextReplacementStep, type VoterChange } from './voter-changes.ts';

/** Longer than the followers wait, so that a leader gives up only after they have. */
const CHECK_QUORUM_FACTOR = 1.5;
/** A leader applies only what its own disk holds, so with a hung one it would lead and decide nothing. */
const HUNG_DISK_FACTOR = 3;

/** A node for the length of one epoch in which it leads. */
export class Leader implements Role {
  readonly progress: ProgressTable;
  readonly fetches: FetchServer;
  /** The offset of this leader's `leader` entry. */
  readonly firstOffset: number;
  readonly #replica: Replica;
  readonly #transitions: Transitions;
  readonly #announcer: Announcer;
  readonly #electedAtMs: number;
  #transferDeadlineMs: number | null = null;

  constructor(replica: Replica, transitions: Transitions, { founders }: Victory) {
    this.#replica = replica;
    this.#transitions = transitions;
    this.#electedAtMs = replica.nowMs;
    this.progress = new ProgressTable(replica);
    this.fetches = new FetchServer(replica, this.progress);
    this.#announcer = new Announcer(replica, this.progress);

    if (founders) this.#appendVoters(founders);
    this.firstOffset = replica.log.endOffset;
    this.#append({ kind: 'leader', leaderId: replica.key.id });
  }

  tick(): void {
    if (this.#replica.nowMs >= this.#giveUpAtMs) this.#resign();
  }

  flush(): void {
    this.#advanceCommit();
    if (!this.#voterChangeRefusal) {
      const voters = nextReplacementStep(this.#replica, this.progress, this.#electedAtMs);
      if (voters) this.#appendVoters(voters);
    }
    this.fetches.flush();
    if (this.#isDone) this.#resign();
    else this.#announcer.flush();
  }

  nextDeadlineMs(): number {
    const transferAtMs = this.#transferDeadlineMs ?? Infinity;
    const sendAtMs = Math.min(this.fetches.nextDeadlineMs(), this.#announcer.nextDeadlineMs());
    return Math.min(this.#giveUpAtMs, transferAtMs, sendAtMs);
  }

  propose(batch: readonly Buffer[]): Appended {
    const isTooLarge = batch.some((data) => data.length > this.#replica.tuning.maxBytes);
    const refusal = isTooLarge ? 'too-large' : this.#appendRefusal;
    if (refusal) return { ok: false, refusal };
    for (const data of batch) this.#append({ kind: 'data', data });
    return this.#appended;
  }

  changeVoters(change: VoterChange): Appended {
    const refusal = this.#voterChangeRefusal;
    if (refusal) return { ok: false, refusal };
    if (typeof change === 'string') return { ok: false, refusal: change };
    this.#appendVoters(change);
    return this.#appended;
  }

  transfer(): Refusal | null {
    const { nowMs, otherVoters, tuning } = this.#replica;
    if (this.#transferDeadlineMs !== null) return 'transferring';
    if (otherVoters.length === 0) return 'no-successor';
    this.#transferDeadlineMs = nowMs + tuning.electionTimeoutMs;
    return null;
  }

  #resign(): void {
    const { outbox, tuning } = this.#replica;
    const voters = this.#successors;
    const successors = voters.map(({ id, directoryId }) => ({ id, directoryId }));
    this.#transitions.seek(this.#replica.randomisedMs(tuning.electionTimeoutMs));
    for (const { address } of voters)
      outbox.request(address, { kind: 'end-epoch', successors }, tuning.requestTimeoutMs);
  }

  get #appendRefusal(): Refusal | null {
    if (this.#replica.log.commitOffset <= this.firstOffset) return 'not-ready';
    return this.#transferDeadlineMs === null ? null : 'transferring';
  }

  get #voterChangeRefusal(): Refusal | null {
    return this.#appendRefusal ?? (this.#replica.log.isChangingVoters ? 'change-in-progress' : null);
  }

  get #appended(): Appended {
    return { ok: true, epoch: this.#replica.epoch, endOffset: this.#replica.log.endOffset };
  }

  get #majorityFetchMs(): number {
    const { key, log } = this.#replica;
    return reachedByMajority(log.voters, (voter) =>
      isSameReplica(voter, key) ? Infinity : this.progress.lastFetchMsOf(voter),
    );
  }

  get #giveUpAtMs(): number {
    const { otherVoters, tuning, writes } = this.#replica;
    if (otherVoters.length === 0) return Infinity;
    return Math.min(
      Math.max(this.#electedAtMs, this.#majorityFetchMs) + tuning.fetchTimeoutMs * CHECK_QUORUM_FACTOR,
      writes.waitingSinceMs + tuning.fetchTimeoutMs * HUNG_DISK_FACTOR,
    );
  }

  /** The longest log first, since it can win; among equals the one most lately alive. */
  get #successors(): SeatedVoter[] {
    const { progress } = this;
    return this.#replica.otherVoters.sort(
      (left, right) =>
        progress.endOffsetOf(right) - progress.endOffsetOf(left) ||
        progress.lastFetchMsOf(right) - progress.lastFetchMsOf(left) ||
        left.id - right.id,
    );
  }

  /** Its own removal has committed, or a transfer can complete or is out of time. */
  get #isDone(): boolean {
    const { key, log, nowMs, otherVoters } = this.#replica;
    if (!isVoter(log.voters, key) && !log.isChangingVoters) return true;
    if (this.#transferDeadlineMs === null) return false;
    const canTakeOver = (voter: SeatedVoter): boolean => this.progress.endOffsetOf(voter) === log.endOffset;
    return nowMs >= this.#transferDeadlineMs || (log.commitOffset === log.endOffset && otherVoters.some(canTakeOver));
  }

  #advanceCommit(): void {
    const { key, log, writes } = this.#replica;
    const offset = reachedByMajority(log.voters, (voter) =>
      isSameReplica(voter, key) ? writes.durableEndOffset : this.progress.endOffsetOf(voter),
    );
    // Copies alone do not make an entry of an earlier epoch safe (Raft paper, figure 8).
    if (offset > this.firstOffset) log.commit(offset);
  }

  #appendVoters(voters: readonly Voter[]): void {
    const clusterId = this.#replica.clusterId ?? this.#replica.options.proposedClusterId;
    this.#append({ kind: 'voters', clusterId, voters });
  }

  #append(body: EntryBody): void {
    const { epoch, log } = this.#replica;
    log.append({ offset: log.endOffset, epoch, ...body });
  }
}
