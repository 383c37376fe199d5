import type { ErrorCode } from '@millrace/protocol';

/**
 * What a coordinator gives the runtime. Its operations are synchronous and do no I/O: they are handed the state and
 * the time, and return effects. What must outlive the process changes only in `apply`.
 */
export interface StateMachine<State, R> {
  encode(record: R): StoredRecord;
  /** Undefined for a kind of record that is not this machine's. The bytes are valid only during the call. */
  decode(stored: StoredRecord): R | undefined;
  /** Takes in a committed record, whether it was just written or is being replayed. */
  apply(state: State, record: R): void;
  /** Runs once, when the whole log has been replayed. */
  resume(state: State, now: Now): Effect<R>[];
  wake(state: State, key: AlarmKey, now: Now): Effect<R>[];
}

export interface StoredRecord {
  readonly key: Buffer;
  /** Null is a tombstone. */
  readonly value: Buffer | null;
}

export interface Now {
  /** For records. */
  readonly epochMs: number;
  /** For deadlines. */
  readonly monotonicMs: number;
}

export type AlarmKey = string | symbol;

/** Stands for a waiting request. A state machine keeps it and puts it in an `answer`, but never calls it. */
export type Reply<Response> = (response: Response) => void;

export type Effect<R> =
  | Write<R>
  | { readonly kind: 'answer'; reply(response: unknown): void; readonly response: unknown }
  | { readonly kind: 'wake'; readonly key: AlarmKey; readonly atMs: number }
  | { readonly kind: 'note'; readonly fields: object; readonly message: string };

export interface Write<R> {
  readonly kind: 'write';
  readonly records: readonly R[];
  readonly isAtomic: boolean;
  readonly settled: Settled<R>;
}

/**
 * Runs once the records are committed and applied, or have failed, and after every earlier write has settled.
 * While an earlier write is overdue, though, it fails at once, and nothing is written.
 * The code is None, MessageTooLarge, or one that sends a client looking for its coordinator.
 */
export type Settled<R> = (errorCode: ErrorCode, now: Now) => Effect<R>[];

/** Writes the records as one batch: all or none. */
export function write<R>(records: readonly R[], settled: Settled<R>): Effect<R> {
  return { kind: 'write', records, isAtomic: true, settled };
}

/** Writes any number of records, in as many batches as they need. After a failure, some may have been applied. */
export function writeInBatches<R>(records: readonly R[], settled: Settled<R>): Effect<R> {
  return { kind: 'write', records, isAtomic: false, settled };
}

/** Holds the effect back until every earlier write has settled, unless one is already overdue. */
export function afterWrites<R>(effect: Effect<R>): Effect<R> {
  return write([], () => [effect]);
}

export function answer<Response>(reply: Reply<Response>, response: NoInfer<Response>): Plain {
  return { kind: 'answer', reply, response };
}

/** Has `wake` called for the key no later than this. Of several times, only the earliest is kept. */
export function wakeBy(key: AlarmKey, atMs: number): Plain {
  return { kind: 'wake', key, atMs };
}

/** A line for the broker's log. */
export function note(fields: object, message: string): Plain {
  return { kind: 'note', fields, message };
}

type Plain = Exclude<Effect<never>, Write<never>>;
