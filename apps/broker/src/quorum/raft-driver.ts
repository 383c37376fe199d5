import type { OutgoingRequest, RaftNode, Ready, Request, Response, Write } from '@millrace/raft';
import type { Clock } from '@millrace/service';
import type { QuorumPeers } from './quorum-peers.ts';
import type { QuorumStorage, WriteOptions } from './quorum-storage.ts';

export type Respond = (response: Response | undefined) => void;

interface DriverOptions {
  readonly nodeId: number;
  readonly raft: RaftNode<Respond>;
  readonly storage: QuorumStorage;
  readonly peers: QuorumPeers;
  readonly clock: Clock;
  /** Is handed what has committed, and the news of leaders. */
  readonly onReady: (ready: Ready<Respond>) => void;
  readonly onResponse: (response: Response) => void;
  readonly onFailure: (error: Error) => void;
}

const LAST_ANSWERS_MS = 50;

/** Gives the Raft core its disk, its network and its one timer. */
export class RaftDriver {
  readonly #options: DriverOptions;
  readonly #unanswered = new Set<Respond>();
  readonly #writes: { readonly write: Write; readonly options: WriteOptions }[] = [];
  #writing: Promise<void> | undefined;
  #timer: { readonly deadlineMs: number; readonly cancel: () => void } | undefined;
  #cancelPause: (() => void) | undefined;
  #isLeading = false;
  #isStepDue = false;
  #isStopped = false;

  constructor(options: DriverOptions) {
    this.#options = options;
  }

  /** Gives the core an input, and soon does what follows from it. Undefined once stopped. */
  input<Result>(action: (raft: RaftNode<Respond>, nowMs: number) => Result): Result | undefined {
    this.wake();
    return this.#guard(() => action(this.#options.raft, this.#options.clock.monotonicMs()));
  }

  /** The step waits for the caller to return, so that whoever applies entries may also give inputs. */
  wake(): void {
    if (this.#isStepDue) return;
    this.#isStepDue = true;
    queueMicrotask(() => {
      this.#isStepDue = false;
      this.#guard(() => this.#step());
    });
  }

  /** Undefined once stopped. */
  answer(request: Request): Promise<Response | undefined> {
    return new Promise((respond) => {
      if (this.#isStopped) return respond(undefined);
      this.#unanswered.add(respond);
      this.input((raft, nowMs) => raft.handleRequest(request, respond, nowMs));
    });
  }

  /** Resolves when the write under way has ended. Nobody was promised those behind it. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#timer?.cancel();
    this.#cancelPause?.();
    this.#options.peers.disconnect();
    for (const respond of this.#unanswered) respond(undefined);
    this.#unanswered.clear();
    await Promise.race([this.#writing, this.#options.storage.failed]);
  }

  #guard<Result>(action: () => Result): Result | undefined {
    if (this.#isStopped) return undefined;
    try {
      return action();
    } catch (error) {
      this.#options.onFailure(error as Error);
      return undefined;
    }
  }

  #step(): void {
    const { nodeId, raft, clock } = this.#options;
    // Its removal can commit without this leader, which would then resign before it could apply that and answer.
    const isLeaving = this.#isLeading && !raft.voters.some(({ id }) => id === nodeId);
    if (this.#cancelPause || (isLeaving && this.#writing)) return;
    const ready = raft.ready(clock.monotonicMs());
    // A snapshot that came from the leader is handed out for restoring in the same step.
    if (ready.write) this.#enqueue(ready.write, { isCompaction: ready.restore === null });
    const wasLeading = this.#isLeading;
    this.#isLeading = ready.leadership?.ready ?? wasLeading;
    if (wasLeading && !this.#isLeading && ready.committed.length > 0) this.#stepDown(ready);
    else this.#carryOut(ready);
  }

  /**
   * A leader that hands over, or removes itself, resigns with its last commit. Nodes give up their calls to it when
   * they hear that, so the answers to those calls get a head start.
   */
  #stepDown(ready: Ready<Respond>): void {
    this.#cancelPause = this.#options.clock.after(LAST_ANSWERS_MS, () => {
      this.#cancelPause = undefined;
      this.input(() => this.#carryOut({ ...ready, restore: null, committed: [] }));
    });
    this.#options.onReady({ ...ready, leadership: null });
  }

  #carryOut(ready: Ready<Respond>): void {
    const { raft, onReady } = this.#options;
    for (const request of ready.requests) void this.#send(request);
    for (const { token: respond, response } of ready.responses) {
      this.#unanswered.delete(respond);
      respond(response);
    }
    this.#setTimer(raft.nextDeadlineMs());
    onReady(ready);
  }

  async #send(request: OutgoingRequest): Promise<void> {
    const outcome = await this.#options.peers.send(request);
    this.input((raft, nowMs) => {
      if (typeof outcome === 'string') return raft.handleFailure(request.requestId, outcome, nowMs);
      raft.handleResponse(request.requestId, outcome, nowMs);
      this.#options.onResponse(outcome);
    });
  }

  /** Appends that wait for the disk share one sync. */
  #enqueue(write: Write, options: WriteOptions): void {
    const onlyAppends = !write.hardState && write.truncateTo === null && !write.snapshot;
    const last = onlyAppends ? this.#writes.pop() : undefined;
    if (last) {
      const entries = [...last.write.entries, ...write.entries];
      this.#writes.push({ ...last, write: { ...last.write, sequence: write.sequence, entries } });
    } else {
      this.#writes.push({ write, options });
    }
    this.#writing ??= this.#writeAll().catch(this.#options.onFailure);
  }

  async #writeAll(): Promise<void> {
    for (let next; !this.#isStopped && (next = this.#writes.shift());) {
      const { write, options } = next;
      await this.#options.storage.write(write, options);
      this.input((raft) => raft.persisted(write.sequence));
    }
    this.#writing = undefined;
  }

  #setTimer(deadlineMs: number | null): void {
    if (deadlineMs === this.#timer?.deadlineMs) return;
    this.#timer?.cancel();
    this.#timer = undefined;
    if (deadlineMs === null) return;
    const { clock } = this.#options;
    const cancel = clock.after(Math.ceil(deadlineMs - clock.monotonicMs()), () => {
      this.#timer = undefined;
      // After a stall, what the sockets hold is read first, or this node would blame its own silence on others.
      clock.soon(() => this.input((raft, nowMs) => raft.tick(nowMs)));
    });
    this.#timer = { deadlineMs, cancel };
  }
}
