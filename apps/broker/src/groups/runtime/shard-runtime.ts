import { ErrorCode } from '@millrace/protocol';
import type { Clock, Logger } from '@millrace/service';
import { isRefusal, refusal, type Refusal } from '../../refusal.ts';
import type { Leadership } from '../../replication/leadership.ts';
import { Alarms } from './alarms.ts';
import { packBatches } from './pack-batches.ts';
import { replayInTurns } from './replay.ts';
import type { Effect, Now, Reply, StateMachine, StoredRecord, Write } from './state-machine.ts';
import { WaitingRequests } from './waiting-requests.ts';

/** Its appends wait without a timeout: one that failed and was then committed would be missing from the state. */
export type ShardPartition = Pick<Leadership, 'append' | 'replay' | 'config'>;

export interface ShardOptions<State, R> {
  readonly machine: StateMachine<State, R>;
  /** As it is before the first record. */
  readonly state: State;
  readonly partition: ShardPartition;
  readonly writeTimeoutMs: number;
  readonly clock: Clock;
  readonly logger: Logger;
}

export type Operation<State, R, Response> = (state: State, reply: Reply<Response>, now: Now) => Effect<R>[];

/** Builds the response to a request that the shard cannot serve. */
export type Refuse<Response> = (errorCode: ErrorCode) => Response;

const REQUEST_DEADLINE = Symbol('request deadline');

/**
 * Runs a state machine over one partition of an internal topic, from `load` to `unload`.
 *
 * Invariant: records are applied only once committed, and in the order of the log. So the state is always what a
 * replay would give, and a failed write has nothing to undo.
 */
export class ShardRuntime<State, R> {
  readonly partition: ShardPartition;
  readonly #machine: StateMachine<State, R>;
  readonly #state: State;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #alarms: Alarms;
  readonly #writeTimeoutMs: number;
  readonly #waiting = new WaitingRequests();
  /** When each unsettled write becomes overdue, the oldest first. */
  readonly #writeDeadlinesMs: number[] = [];
  #status: ErrorCode = ErrorCode.CoordinatorLoadInProgress;
  #lastWrite: Promise<void> = Promise.resolve();

  constructor({ machine, state, partition, writeTimeoutMs, clock, logger }: ShardOptions<State, R>) {
    this.partition = partition;
    this.#machine = machine;
    this.#state = state;
    this.#writeTimeoutMs = writeTimeoutMs;
    this.#clock = clock;
    this.#logger = logger;
    this.#alarms = new Alarms(clock, (key, atMs) => {
      // A timer may fire a fraction of a millisecond early.
      const now = { epochMs: clock.now(), monotonicMs: Math.max(clock.monotonicMs(), atMs) };
      if (key === REQUEST_DEADLINE) this.#alarms.ringBy(key, this.#waiting.abandonOverdue(now.monotonicMs));
      else this.#perform(machine.wake(state, key, now));
    });
  }

  /** None while the shard serves, and otherwise what it answers with. */
  get status(): ErrorCode {
    return this.#status;
  }

  /** A log that cannot be read leaves the shard unavailable: a part of the state would pass for the whole. */
  async load(): Promise<void> {
    try {
      await this.#replay();
    } catch (error) {
      if (this.#isUnloaded) return;
      this.#logger.error({ error }, 'Could not load the partition, so its coordinator is unavailable');
      this.#status = ErrorCode.CoordinatorNotAvailable;
      return;
    }
    if (this.#isUnloaded) return;
    this.#status = ErrorCode.None;
    this.run((state, now) => this.#machine.resume(state, now));
  }

  /** Ends the shard for good, and sends those who wait to look for the next coordinator. */
  unload(): void {
    this.#status = ErrorCode.NotCoordinator;
    this.#alarms.cancelAll();
    this.#waiting.abandonAll(this.#status);
  }

  /** Runs an operation that has no effects. */
  query<Response>(operation: (state: State, now: Now) => Response, refuse: Refuse<Response>): Response {
    return this.#status === ErrorCode.None ? operation(this.#state, this.#now()) : refuse(this.#status);
  }

  /** Runs an operation, and resolves when it, or a later one, answers. */
  request<Response>(
    operation: Operation<State, R, Response>,
    refuse: Refuse<Response>,
    deadlineMs = Infinity,
  ): Promise<Response> {
    if (this.#status !== ErrorCode.None) return Promise.resolve(refuse(this.#status));
    return new Promise((resolve) => {
      const abandon = (errorCode: ErrorCode): void => reply(refuse(errorCode));
      const reply = (response: Response): void => {
        this.#waiting.delete(abandon);
        resolve(response);
      };
      this.#waiting.add(abandon, deadlineMs);
      this.#alarms.ringBy(REQUEST_DEADLINE, deadlineMs);
      this.run((state, now) => operation(state, reply, now));
    });
  }

  /** For an operation that waits only for its write. After the timeout it is refused, though the write may yet land. */
  requestWrite<Response>(operation: Operation<State, R, Response>, refuse: Refuse<Response>): Promise<Response> {
    if (this.#isStalled) return Promise.resolve(refuse(ErrorCode.CoordinatorNotAvailable));
    return this.request(operation, refuse, this.#clock.monotonicMs() + this.#writeTimeoutMs);
  }

  /** Runs an operation that nobody waits for, if the shard serves. */
  run(operation: (state: State, now: Now) => Effect<R>[]): void {
    if (this.#status === ErrorCode.None) this.#perform(operation(this.#state, this.#now()));
  }

  get #isUnloaded(): boolean {
    return this.#status === ErrorCode.NotCoordinator;
  }

  get #isStalled(): boolean {
    return (this.#writeDeadlinesMs[0] ?? Infinity) <= this.#clock.monotonicMs();
  }

  async #replay(): Promise<void> {
    for await (const records of replayInTurns(this.partition.replay(), this.#clock)) {
      if (this.#isUnloaded) return;
      for (const { key, value } of records) {
        const record = key && this.#machine.decode({ key, value });
        if (record) this.#machine.apply(this.#state, record);
      }
    }
  }

  #perform(effects: readonly Effect<R>[]): void {
    for (const effect of effects) {
      switch (effect.kind) {
        case 'write':
          this.#write(effect);
          break;
        case 'answer':
          effect.reply(effect.response);
          break;
        case 'wake':
          this.#alarms.ringBy(effect.key, effect.atMs);
          break;
        case 'note':
          this.#logger.info(effect.fields, effect.message);
          break;
      }
    }
  }

  #write(write: Write<R>): void {
    // Retries would otherwise pile up behind the overdue write without bound.
    if (this.#isStalled) return this.#perform(write.settled(ErrorCode.CoordinatorNotAvailable, this.#now()));

    const appends = this.#append(write);
    this.#writeDeadlinesMs.push(this.#clock.monotonicMs() + this.#writeTimeoutMs);
    this.#lastWrite = Promise.all([Promise.all(appends), this.#lastWrite]).then(([outcomes]) => {
      this.#writeDeadlinesMs.shift();
      if (this.#isUnloaded) return;
      for (const outcome of outcomes) {
        if (!isRefusal(outcome)) for (const record of outcome) this.#machine.apply(this.#state, record);
      }
      const failure = outcomes.find(isRefusal);
      if (failure) this.#logger.warn({ reason: failure.errorMessage }, "Could not write the coordinator's records");
      this.#perform(write.settled(failure ? coordinatorError(failure) : ErrorCode.None, this.#now()));
    });
  }

  /** Gives, for each batch, its records once they are committed. */
  #append(write: Write<R>): Promise<readonly R[] | Refusal>[] {
    const { config } = this.partition;
    const maxBatchBytes = Math.min(config['max.message.bytes'], config['segment.bytes']);
    const encode = (record: R): StoredRecord => this.#machine.encode(record);
    const batches = packBatches(write, { maxBatchBytes, timestamp: this.#clock.now(), encode });
    if (!batches) {
      const message = `They exceed the topic's max.message.bytes or segment.bytes, ${maxBatchBytes}.`;
      return [Promise.resolve(refusal(ErrorCode.MessageTooLarge, message))];
    }
    return batches.map(async ({ batch, records }) => {
      const appended = await this.partition.append(batch, 'all');
      return isRefusal(appended) ? appended : records;
    });
  }

  #now(): Now {
    return { epochMs: this.#clock.now(), monotonicMs: this.#clock.monotonicMs() };
  }
}

function coordinatorError({ errorCode }: Refusal): ErrorCode {
  switch (errorCode) {
    case ErrorCode.MessageTooLarge:
      return errorCode;
    case ErrorCode.NotLeaderOrFollower:
    case ErrorCode.KafkaStorageError:
      return ErrorCode.NotCoordinator;
    default:
      return ErrorCode.CoordinatorNotAvailable;
  }
}
