import type { ErrorCode } from '@millrace/protocol';
import { readRecords, type Batch } from '@millrace/records';
import type { TopicConfig } from '../../config/index.ts';
import { refusal, type Refusal } from '../../refusal.ts';
import type { Appended } from '../../replication/leadership.ts';
import type { ShardPartition } from '../runtime/shard-runtime.ts';
import { decodeRecord, type GroupRecord } from '../state/records.ts';

/** A partition whose appends stay in flight until the test commits or fails them. */
export class MemoryPartition implements ShardPartition {
  readonly config: TopicConfig;
  readonly batches: Batch[] = [];
  readonly #inFlight: { readonly batch: Batch; readonly resolve: (outcome: Appended | Refusal) => void }[] = [];

  constructor(config: TopicConfig) {
    this.config = config;
  }

  get hasAppendsInFlight(): boolean {
    return this.#inFlight.length > 0;
  }

  get records(): GroupRecord[] {
    return this.batches
      .flatMap((batch) => readRecords(batch, batch.size))
      .map(({ key, value }) => decodeRecord({ key: key!, value })!);
  }

  append(batch: Batch): Promise<Appended | Refusal> {
    return new Promise((resolve) => this.#inFlight.push({ batch, resolve }));
  }

  async *replay(): AsyncGenerator<Batch> {
    yield* this.batches;
  }

  commit(count = Infinity): void {
    for (const { batch, resolve } of this.#inFlight.splice(0, count)) {
      resolve({ baseOffset: this.batches.push(batch), maxTimestamp: batch.maxTimestamp });
    }
  }

  fail(errorCode: ErrorCode): void {
    for (const { resolve } of this.#inFlight.splice(0)) resolve(refusal(errorCode, 'The test failed this append.'));
  }
}
