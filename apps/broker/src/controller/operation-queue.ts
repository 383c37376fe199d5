import { StorageError } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { refusal, type Refusal } from '../refusal.ts';
import { encodeChange } from './change-codec.ts';
import { NotLeaderError, type MetadataLog } from './metadata-log.ts';
import type { MetadataRecord } from './metadata-records.ts';

/** What an operation decides: the records that make the change, and what to tell the caller once they are committed. */
export interface Decision<Result> {
  readonly records: readonly MetadataRecord[];
  readonly result: Result;
}

/** The cluster's own work goes before that of clients. Only the latter is capped, since the former bounds itself. */
export type Lane = 'cluster' | 'client';

export const MAX_WAITING_CLIENT_OPERATIONS = 1000;

const BUSY = refusal(ErrorCode.RequestTimedOut, 'The controller has too many changes waiting. Try again.');
const NOT_CONTROLLER = refusal(ErrorCode.NotController, 'This node is not the active controller.');
const IN_DOUBT = refusal(
  ErrorCode.RequestTimedOut,
  'The controller was replaced meanwhile. The change may yet be made.',
);

/** Runs operations one after another. Each decides only when all that came before it is applied, or never will be. */
export class OperationQueue {
  readonly #log: MetadataLog;
  readonly #isActive: () => boolean;
  readonly #waiting: Record<Lane, (() => Promise<void>)[]> = { cluster: [], client: [] };
  readonly #latest: Partial<Record<Lane, Promise<unknown>>> = {};
  #turns: Promise<void> = Promise.resolve();
  /** The last append failed, so its entries may still be committed. */
  #isInDoubt = false;

  constructor(log: MetadataLog, isActive: () => boolean) {
    this.#log = log;
    this.#isActive = isActive;
  }

  run<Result>(decide: () => Decision<Result>, lane: Lane): Promise<Result | Refusal> {
    const { cluster, client } = this.#waiting;
    if (lane === 'client' && client.length >= MAX_WAITING_CLIENT_OPERATIONS) return Promise.resolve(BUSY);
    const outcome = new Promise<Result | Refusal>((resolve, reject) => {
      this.#waiting[lane].push(() => this.#commit(decide).then(resolve, reject));
    });
    // Each operation adds a turn, which goes to whichever is first in line by then.
    this.#turns = this.#turns.then(() => (cluster.shift() ?? client.shift())!());
    this.#latest[lane] = outcome;
    return outcome;
  }

  /** Resolves when the operations asked for so far have ended. */
  async whenIdle(): Promise<void> {
    await Promise.allSettled(Object.values(this.#latest));
  }

  async #commit<Result>(decide: () => Decision<Result>): Promise<Result | Refusal> {
    // The log is ordered: once an empty change is applied, whatever was in doubt has been applied or is gone.
    if (this.#isInDoubt && this.#isActive()) {
      const failure = await this.#append([]);
      if (failure) return failure === IN_DOUBT ? NOT_CONTROLLER : failure;
    }
    if (!this.#isActive() || this.#isInDoubt) return NOT_CONTROLLER;
    const { records, result } = decide();
    return records.length === 0 ? result : ((await this.#append(records)) ?? result);
  }

  async #append(records: readonly MetadataRecord[]): Promise<Refusal | undefined> {
    const entries = encodeChange(records);
    this.#isInDoubt = true;
    try {
      await this.#log.append(entries);
    } catch (error) {
      if (error instanceof NotLeaderError) return IN_DOUBT;
      if (error instanceof StorageError) return refusal(ErrorCode.KafkaStorageError, error.message);
      throw error;
    }
    this.#isInDoubt = false;
    return undefined;
  }
}
