import { StorageError } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import type { Logger } from '@millrace/service';
import { refusal, type Refusal } from '../refusal.ts';
import { decodeChanges, encodeChange } from './change-codec.ts';
import { MetadataImage } from './metadata-image.ts';
import type { MetadataLog } from './metadata-log.ts';
import type { MetadataRecord } from './metadata-records.ts';

/** What an operation decides: the records that make the change, and what to tell the caller once they are committed. */
export interface Decision<Result> {
  readonly records: readonly MetadataRecord[];
  readonly result: Result;
}

export type ChangeListener = (records: readonly MetadataRecord[]) => void;

const MIN_RECORDS_BETWEEN_SNAPSHOTS = 20_000;

/**
 * Runs operations one after another: each looks at the image and decides, its records are committed to the log,
 * and only then are they applied. So the image never shows what a crash could take back.
 */
export class Controller {
  readonly image = new MetadataImage();
  readonly #log: MetadataLog;
  readonly #logger: Logger;
  readonly #listeners: ChangeListener[] = [];
  #idle: Promise<unknown> = Promise.resolve();
  #recordsInLog = 0;

  private constructor(log: MetadataLog, logger: Logger) {
    this.#log = log;
    this.#logger = logger;
  }

  static async open(log: MetadataLog, logger: Logger): Promise<Controller> {
    const controller = new Controller(log, logger);
    for await (const records of decodeChanges(log.replay())) controller.#apply(records);
    return controller;
  }

  /** The listener runs when the image has taken in a change, before the operation's caller hears of it. */
  onChange(listener: ChangeListener): void {
    this.#listeners.push(listener);
  }

  /** Gives the operation's result, or a refusal when its records could not be stored. */
  change<Result>(operation: (image: MetadataImage) => Decision<Result>): Promise<Result | Refusal> {
    const outcome = this.#idle.then(() => this.#commit(operation(this.image)));
    this.#idle = outcome.then(() => this.#snapshotIfDue(), ignore);
    return outcome;
  }

  /** Resolves when the changes asked for so far have ended. */
  async close(): Promise<void> {
    await this.#idle;
  }

  async #commit<Result>({ records, result }: Decision<Result>): Promise<Result | Refusal> {
    if (records.length === 0) return result;
    try {
      await this.#log.append(encodeChange(records));
    } catch (error) {
      if (!(error instanceof StorageError)) throw error;
      return refusal(ErrorCode.KafkaStorageError, error.message);
    }
    this.#apply(records);
    for (const listener of this.#listeners) listener(records);
    return result;
  }

  #apply(records: readonly MetadataRecord[]): void {
    for (const record of records) this.image.apply(record);
    this.#recordsInLog += records.length;
  }

  async #snapshotIfDue(): Promise<void> {
    const liveRecords = this.image.partitionCount + 2 * this.image.topicsById.size;
    if (this.#recordsInLog < 2 * liveRecords + MIN_RECORDS_BETWEEN_SNAPSHOTS) return;
    try {
      await this.#log.compact(encodeChange(this.image.snapshot()));
    } catch (error) {
      this.#logger.warn({ error }, 'Could not write a snapshot of the metadata');
    }
    this.#recordsInLog = liveRecords;
  }
}

/** The operation's caller gets the error. */
function ignore(): void {}
