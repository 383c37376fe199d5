import { SegmentCleaner, type Cleaner, type Disk } from '@millrace/log';
import { Batch, type BatchFault, type BatchRules, type Compression } from '@millrace/records';
import { findRecord, prepareBatch, type RecordPosition } from './batch-work.ts';

/** What a background thread can be asked to do. Arguments and results are copied between the threads. */
export interface Tasks {
  mapKeys(job: Parameters<Cleaner['mapKeys']>[0]): number;
  rewrite(job: Parameters<Cleaner['rewrite']>[0]): Awaited<ReturnType<Cleaner['rewrite']>>;
  prepareBatch(bytes: Uint8Array, rules: BatchRules, compression: Compression | undefined): Uint8Array | BatchFault;
  findRecord(bytes: Uint8Array, timestamp: number, offset: number): RecordPosition | undefined;
}

export interface TaskRequest {
  readonly name: keyof Tasks;
  readonly parameters: readonly unknown[];
}

export type TaskOutcome = { readonly result: unknown } | { readonly error: Error };

export function createTasks(disk: Disk): Tasks {
  const cleaner = new SegmentCleaner(disk);
  return {
    mapKeys: (job) => cleaner.mapKeys(job),
    rewrite: (job) => cleaner.rewrite(job),
    prepareBatch(bytes, rules, compression) {
      const prepared = prepareBatch(Buffer.from(bytes.buffer), rules, compression);
      return prepared instanceof Batch ? new Uint8Array(prepared.bytes) : prepared;
    },
    findRecord: (bytes, timestamp, offset) =>
      findRecord(new Batch(Buffer.from(bytes.buffer)), timestamp, offset, 2 ** 31 - 1),
  };
}
