import { NodeDisk, SegmentCleaner, type Cleaner } from '@millrace/log';
import { Batch, type BatchRules, type Compression } from '@millrace/records';
import { findRecord, prepareBatch } from './batch-work.ts';

let cleaner: SegmentCleaner | undefined;
const ownCleaner = (): SegmentCleaner => (cleaner ??= new SegmentCleaner(new NodeDisk()));

/** What a background thread can be asked to do. Arguments and results are copied between the threads. */
export const TASKS = {
  mapKeys: (job: Parameters<Cleaner['mapKeys']>[0]) => ownCleaner().mapKeys(job),
  rewrite: (job: Parameters<Cleaner['rewrite']>[0]) => ownCleaner().rewrite(job),
  prepareBatch(bytes: Uint8Array, rules: BatchRules, compression: Compression | undefined) {
    const prepared = prepareBatch(Buffer.from(bytes.buffer), rules, compression);
    return prepared instanceof Batch ? new Uint8Array(prepared.bytes) : prepared;
  },
  findRecord: (bytes: Uint8Array, timestamp: number, offset: number) =>
    findRecord(new Batch(Buffer.from(bytes.buffer)), timestamp, offset, 2 ** 31 - 1),
};

export type Tasks = typeof TASKS;

export interface TaskRequest {
  readonly name: keyof Tasks;
  readonly parameters: readonly unknown[];
}

export type TaskOutcome = { readonly result: unknown } | { readonly error: Error };
