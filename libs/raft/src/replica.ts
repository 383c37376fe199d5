import { invariant } from './invariant.ts';
import type { DurableState, HardState } from './log/durable-state.ts';
import { RaftLog } from './log/raft-log.ts';
import { WriteQueue } from './log/write-queue.ts';
import type { FetchRequest } from './messages.ts';
import { checkedTuning, type RaftOptions, type Tuning } from './options.ts';
import { Outbox } from './outbox.ts';
import { isSameReplica, seated, type Endpoint, type ReplicaKey, type SeatedVoter } from './voters.ts';

/** What a node keeps through all its roles. */
export class Replica<Token = unknown> {
  readonly options: RaftOptions;
  readonly tuning: Tuning;
  readonly key: ReplicaKey;
  readonly writes: WriteQueue;
  readonly log: RaftLog;
  readonly outbox: Outbox<Token>;
  /** This node if it leads, or the leader that it has heard from directly and still trusts. */
  leader: Endpoint | null = null;
  nowMs: number;
  #hardState: HardState;

  constructor(options: RaftOptions, durable: DurableState, nowMs: number) {
    this.options = options;
    this.tuning = checkedTuning(options);
    this.key = { id: options.id, directoryId: options.directoryId };
    this.nowMs = nowMs;
    this.#hardState = durable.hardState ?? { epoch: 0, votedFor: null };
    this.writes = new WriteQueue(durable);
    this.log = new RaftLog(durable, this.writes);
    this.outbox = new Outbox(this.writes, () => ({
      clusterId: this.clusterId,
      from: this.key,
      epoch: this.epoch,
      leader: this.leader,
    }));

    invariant(this.epoch >= this.log.end.lastEpoch, 'the hard state on disk is older than the log');
    if (options.clusterId !== undefined && options.clusterId !== this.clusterId) {
      throw new RangeError(`The data belongs to cluster ${this.clusterId}, but ${options.clusterId} is configured`);
    }
    if (new Set(options.initialVoters.map(({ id }) => id)).size < options.initialVoters.length) {
      throw new RangeError('Two initial voters have the same id');
    }
  }

  get epoch(): number {
    return this.#hardState.epoch;
  }

  get votedFor(): ReplicaKey | null {
    return this.#hardState.votedFor;
  }

  get clusterId(): string | null {
    return this.log.membership?.clusterId ?? this.options.clusterId ?? null;
  }

  get otherVoters(): SeatedVoter[] {
    return seated(this.log.voters).filter((voter) => !isSameReplica(voter, this.key));
  }

  saveHardState(epoch: number, votedFor: ReplicaKey | null): void {
    this.#hardState = { epoch, votedFor };
    this.writes.saveHardState(this.#hardState);
  }

  fetchRequest(maxWaitMs: number): FetchRequest {
    return { kind: 'fetch', ...this.log.end, commitOffset: this.log.commitOffset, maxWaitMs };
  }

  /** One to two times the base. */
  randomisedMs(baseMs: number): number {
    return Math.ceil(baseMs * (1 + this.options.random()));
  }

  /** When the voter in the given place stands for election. Taking turns avoids split votes. */
  turnMs(place: number): number {
    const { electionStaggerMs } = this.tuning;
    return place * electionStaggerMs + this.randomisedMs(electionStaggerMs / 4);
  }
}
