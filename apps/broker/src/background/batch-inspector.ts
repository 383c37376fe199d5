import { Batch, DecompressionLimitError, type BatchFault, type BatchRules, type Compression } from '@millrace/records';
import type { Clock } from '@millrace/service';
import { findRecord, prepareBatch, type RecordPosition } from './batch-work.ts';
import type { TaskRunner } from './task-runner.ts';

/** About a millisecond or two of decompressing. */
const MAX_INLINE_BYTES = 2 << 20;
/** Compressing is some ten times slower. */
const MAX_INLINE_RECOMPRESSED_BYTES = 128 << 10;

const CALLER_GONE: BatchFault = { kind: 'invalid', message: 'The connection has closed.' };

interface Caller {
  readonly signal: AbortSignal;
}

const ignore = (): void => {};

/** Looks inside batches: small ones at once, and those that unpack to much on a thread. */
export class BatchInspector {
  readonly #clock: Clock;
  readonly #thread: TaskRunner;
  readonly #lastWork = new WeakMap<Caller, Promise<void>>();

  constructor(clock: Clock, thread: TaskRunner) {
    this.#clock = clock;
    this.#thread = thread;
  }

  /** See `prepareBatch`. The bytes are not used after this returns. Past `inlineUntilMs`, no codec runs inline. */
  prepare(
    bytes: Buffer,
    rules: BatchRules,
    compression: Compression | undefined,
    { inlineUntilMs, connection: caller }: { inlineUntilMs: number; connection: Caller },
  ): Batch | BatchFault | Promise<Batch | BatchFault> {
    const header = new Batch(bytes);
    const staysAsItIs = compression === undefined || header.uses(compression);
    if (staysAsItIs && header.uses('none')) return prepareBatch(bytes, rules, undefined);

    const inlineBytes = Math.min(
      staysAsItIs ? MAX_INLINE_BYTES : MAX_INLINE_RECOMPRESSED_BYTES,
      rules.maxDecompressedBytes,
    );
    if (bytes.length <= inlineBytes && this.#clock.monotonicMs() < inlineUntilMs) {
      const prepared = prepareBatch(bytes, { ...rules, maxDecompressedBytes: inlineBytes }, compression);
      if (prepared instanceof Batch || prepared.kind !== 'too-large') return prepared;
    }
    const copy = new Uint8Array(bytes);
    return this.#inTurn(caller, async () => {
      if (caller.signal.aborted) return CALLER_GONE;
      const prepared = await this.#resting(this.#thread.run('prepareBatch', copy, rules, compression));
      return prepared instanceof Uint8Array ? new Batch(Buffer.from(prepared.buffer)) : prepared;
    });
  }

  async findRecord(batch: Batch, timestamp: number, offset: number): Promise<RecordPosition | undefined> {
    try {
      return findRecord(batch, timestamp, offset, MAX_INLINE_BYTES);
    } catch (error) {
      if (!(error instanceof DecompressionLimitError)) throw error;
      return await this.#resting(this.#thread.run('findRecord', new Uint8Array(batch.bytes), timestamp, offset));
    }
  }

  close(): Promise<void> {
    return this.#thread.close();
  }

  /** A caller has one batch at the thread at a time, so that a request with thousands does not shut the others out. */
  #inTurn<Result>(caller: Caller, work: () => Promise<Result>): Promise<Result> {
    const result = this.#lastWork.get(caller)?.then(work) ?? work();
    this.#lastWork.set(caller, result.then(ignore, ignore));
    return result;
  }

  #resting<Result>(work: Promise<Result>): Promise<Result> {
    return work.finally(() => this.#thread.rest());
  }
}
