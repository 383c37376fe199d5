import { ForeignClusters } from './foreign-clusters.ts';
import { invariant } from './invariant.ts';
import { describeQuorum, type QuorumDescription } from './leader/describe-quorum.ts';
import { withoutVoter, withVoter } from './leader/voter-changes.ts';
import type { DurableState } from './log/durable-state.ts';
import type { Request, RequestFailure, Response, ResponseBody } from './messages.ts';
import type { RaftOptions } from './options.ts';
import type { Appended, Leadership, Ready, Refusal } from './ready.ts';
import { Replica } from './replica.ts';
import { RoleMachine } from './roles/role-machine.ts';
import type { Endpoint, ReplicaKey, Voter } from './voters.ts';

const NOT_LEADER: Appended = { ok: false, refusal: 'not-leader' };

/**
 * One member of a pull-based Raft quorum (KIP-595), as a synchronous state machine.
 *
 * After construction and after any run of inputs, the runtime calls `ready`, does what that says, and sets its one
 * timer to `nextDeadlineMs`. Times come from a monotonic clock. Buffers that are handed in are kept and shared, so
 * they must never change. If a call throws, or a write fails, the node must not be used again.
 */
export class RaftNode<Token> {
  readonly #replica: Replica<Token>;
  readonly #roles: RoleMachine;
  readonly #foreignClusters: ForeignClusters;
  #appliedOffset = 0;
  #reported: Leadership | null = null;

  constructor(options: RaftOptions, durable: DurableState, nowMs: number) {
    this.#replica = new Replica(options, durable, nowMs);
    this.#roles = new RoleMachine(this.#replica);
    this.#foreignClusters = new ForeignClusters(this.#replica);
  }

  /** Null on a blank node that has none configured. Final once anything has been applied. */
  get clusterId(): string | null {
    return this.#replica.clusterId;
  }

  /** The latest in the log, committed or not. */
  get voters(): readonly Voter[] {
    return this.#replica.log.voters;
  }

  /** Each token comes back in exactly one response. */
  handleRequest(request: Request, token: Token, nowMs: number): void {
    this.#setTime(nowMs);
    const answer: ResponseBody | null = this.#foreignClusters.detect(request, null)
      ? { kind: 'refused', reason: 'foreign-cluster' }
      : this.#roles.answer(request, token);
    if (answer) this.#replica.outbox.respond(token, answer);
  }

  handleResponse(requestId: number, response: Response, nowMs: number): void {
    this.#setTime(nowMs);
    const { outbox } = this.#replica;
    const request = outbox.find(requestId);
    if (!request) return;
    // With a stranger at the address, the node that we wanted is not there.
    if (this.#foreignClusters.detect(response, request.address)) return outbox.settle(requestId, 'refused');
    this.#roles.observe(response);
    outbox.settle(requestId, response);
  }

  handleFailure(requestId: number, failure: RequestFailure, nowMs: number): void {
    this.#setTime(nowMs);
    this.#replica.outbox.settle(requestId, failure);
  }

  /** The only input that gives up on a silent peer or starts a timed election. */
  tick(nowMs: number): void {
    this.#setTime(nowMs);
    this.#roles.role.tick();
  }

  /** When to call `tick`, as of the last `ready`; null if there is no need. */
  nextDeadlineMs(): number | null {
    const deadlineMs = this.#roles.role.nextDeadlineMs();
    return deadlineMs === Infinity ? null : deadlineMs;
  }

  /** The write with this sequence, and every one before it, is synced. */
  persisted(sequence: number): void {
    this.#replica.writes.confirm(sequence);
  }

  /** Appends one entry per buffer, all or none. If the leader fails, only a prefix of them may commit. */
  propose(batch: readonly Buffer[]): Appended {
    return this.#roles.leader?.propose(batch) ?? NOT_LEADER;
  }

  addVoter(voter: ReplicaKey & Endpoint, nowMs: number): Appended {
    this.#setTime(nowMs);
    const { leader } = this.#roles;
    return leader?.changeVoters(withVoter(this.#replica, leader.progress, voter)) ?? NOT_LEADER;
  }

  /** A leader that removes itself resigns when that has committed. */
  removeVoter(voterId: number): Appended {
    return this.#roles.leader?.changeVoters(withoutVoter(this.#replica, voterId)) ?? NOT_LEADER;
  }

  /** Takes no more proposals, and resigns once a successor has the whole log, or after `electionTimeoutMs`. */
  transferLeadership(nowMs: number): Refusal | null {
    this.#setTime(nowMs);
    return this.#roles.leader ? this.#roles.leader.transfer() : 'not-leader';
  }

  /** `chunks` hold the application's state with every entry below `endOffset` applied. Each travels as one message. */
  compact(endOffset: number, chunks: readonly Buffer[]): void {
    invariant(endOffset <= this.#appliedOffset, `offset ${endOffset} cannot be compacted before it is applied`);
    this.#replica.log.compact(endOffset, chunks);
  }

  /** Null unless this node leads. */
  describe(nowMs: number): QuorumDescription | null {
    this.#setTime(nowMs);
    return this.#roles.leader && describeQuorum(this.#replica, this.#roles.leader.progress);
  }

  ready(nowMs: number): Ready<Token> {
    this.#setTime(nowMs);
    this.#roles.role.flush();

    const { log, outbox, writes } = this.#replica;
    const restore = this.#appliedOffset < log.startOffset ? log.snapshot : null;
    const fromOffset = Math.max(this.#appliedOffset, log.startOffset);
    this.#appliedOffset = Math.max(fromOffset, Math.min(log.commitOffset, writes.durableEndOffset));
    return {
      write: writes.take(log.endOffset, this.#replica.nowMs),
      ...outbox.take(),
      restore,
      committed: log.slice(fromOffset, this.#appliedOffset),
      leadership: this.#leadershipIfChanged(),
      foreignClusters: this.#foreignClusters.take(),
    };
  }

  #leadershipIfChanged(): Leadership | null {
    const { epoch, leader } = this.#replica;
    const ready = this.#appliedOffset > (this.#roles.leader?.firstOffset ?? Infinity);
    const last = this.#reported;
    if (last?.epoch === epoch && last.leader?.id === leader?.id && last.ready === ready) return null;
    return (this.#reported = { epoch, leader, ready });
  }

  #setTime(nowMs: number): void {
    this.#replica.nowMs = Math.max(this.#replica.nowMs, nowMs);
  }
}
