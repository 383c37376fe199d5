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

const NOT_CONTROLLER = refusal(ErrorCode.NotController, 'This node is not the active controller.');
const IN_DOUBT = refusal(
  ErrorCode.RequestTimedOut,
  'The controller was replaced meanwhile. The change may yet be made.',
);

/** Runs operations one after another. Each decides only when all that came before it is applied, or never will be. */
export class OperationQueue {
  readonly #log: MetadataLog;
  readonly #isActive: () => boolean;
  #idle: Promise<unknown> = Promise.resolve();
  /** The last append failed, so its entries may still be committed. */
  #isInDoubt = false;

  constructor(log: MetadataLog, isActive: () => boolean) {
    this.#log = log;
    this.#isActive = isActive;
  }

  run<Result>(decide: () => Decision<Result>): Promise<Result | Refusal> {
    const outcome = this.#idle.then(() => this.#commit(decide));
    this.#idle = Promise.allSettled([outcome]);
    return outcome;
  }

  /** Resolves when the operations asked for so far have ended. */
  async whenIdle(): Promise<void> {
    await this.#idle;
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
