import { NO_PRODUCER_ID, type Batch } from '@millrace/records';

export interface RememberedBatch {
  readonly epoch: number;
  readonly baseSequence: number;
  readonly lastSequence: number;
  readonly baseOffset: number;
  readonly nextOffset: number;
  readonly maxTimestamp: number;
}

interface ProducerState {
  readonly id: number;
  lastAppendMs: number;
  /** Oldest first, and never empty. */
  batches: RememberedBatch[];
}

/** As a checkpoint holds it: there may be very many, so the batches' fields go without their names. */
export type ProducerSummary = readonly [id: number, lastAppendMs: number, ...batches: BatchSummary[]];
type BatchSummary = readonly [number, number, number, number, number, number];

export type SequenceVerdict =
  | { readonly kind: 'next' }
  | { readonly kind: 'duplicate'; readonly original: RememberedBatch }
  | { readonly kind: 'stale-epoch'; readonly currentEpoch: number }
  | { readonly kind: 'out-of-order'; readonly expectedSequence: number };

/** An idempotent producer has at most this many requests in flight. */
const REMEMBERED_BATCHES = 5;
/** One more is kept, so that the sequence is still known when all of those are truncated. */
const KEPT_BATCHES = REMEMBERED_BATCHES + 1;
const MAX_SEQUENCE = 2 ** 31 - 1;
const NEXT: SequenceVerdict = { kind: 'next' };

/** The last batches of each idempotent producer on one partition (KIP-98). */
export class ProducerStates {
  readonly #byId: Map<number, ProducerState>;

  constructor(summaries: readonly ProducerSummary[]) {
    this.#byId = new Map(
      summaries.map(([id, lastAppendMs, ...batches]) => [id, { id, lastAppendMs, batches: batches.map(batchOf) }]),
    );
  }

  get summaries(): ProducerSummary[] {
    return Array.from(this.#byId.values(), ({ id, lastAppendMs, batches }) => [
      id,
      lastAppendMs,
      ...batches.map(summaryOf),
    ]);
  }

  get lastBatchOffsets(): number[] {
    return Array.from(this.#byId.values(), ({ batches }) => batches.at(-1)!.baseOffset);
  }

  knows(producerId: number): boolean {
    return this.#byId.has(producerId);
  }

  /** The producer must be known. */
  wouldLeaveGap(batch: { producerId: number; producerEpoch: number; sequence: number }): boolean {
    return batch.sequence > sequenceAfter(this.#byId.get(batch.producerId)!.batches.at(-1)!, batch.producerEpoch);
  }

  check(batch: Batch): SequenceVerdict {
    // A producer that has expired cannot know it, so one without state may start at any sequence.
    const batches = this.#byId.get(batch.producerId)?.batches;
    if (!batches) return NEXT;

    const { producerEpoch, baseSequence, lastSequence } = batch;
    const last = batches.at(-1)!;
    if (producerEpoch < last.epoch) return { kind: 'stale-epoch', currentEpoch: last.epoch };

    const expectedSequence = sequenceAfter(last, producerEpoch);
    if (baseSequence === expectedSequence) return NEXT;

    const original = batches
      .slice(-REMEMBERED_BATCHES)
      .find(
        (known) =>
          known.epoch === producerEpoch && known.baseSequence === baseSequence && known.lastSequence === lastSequence,
      );
    return original ? { kind: 'duplicate', original } : { kind: 'out-of-order', expectedSequence };
  }

  /** Batches from `writtenOffset` on may yet be rolled back, so they push no older batch out. */
  remember(batch: Batch, nowMs: number, writtenOffset: number): void {
    const id = batch.producerId;
    if (id === NO_PRODUCER_ID) return;

    let state = this.#byId.get(id);
    if (!state) this.#byId.set(id, (state = { id, lastAppendMs: nowMs, batches: [] }));
    const { producerEpoch: epoch, baseSequence, lastSequence, baseOffset, nextOffset, maxTimestamp } = batch;
    const { batches } = state;
    state.lastAppendMs = nowMs;
    batches.push({ epoch, baseSequence, lastSequence, baseOffset, nextOffset, maxTimestamp });
    while (batches.length > KEPT_BATCHES && batches[KEPT_BATCHES]!.baseOffset < writtenOffset) {
      batches.shift();
    }
  }

  rollBackTo(offset: number): void {
    for (const state of this.#byId.values()) {
      state.batches = state.batches.filter((batch) => batch.baseOffset < offset);
      if (state.batches.length === 0) this.#byId.delete(state.id);
    }
  }

  /** Returns whether any producer was forgotten. */
  expireBefore(timeMs: number): boolean {
    const count = this.#byId.size;
    for (const state of this.#byId.values()) if (state.lastAppendMs < timeMs) this.#byId.delete(state.id);
    return this.#byId.size < count;
  }
}

function sequenceAfter(last: RememberedBatch, producerEpoch: number): number {
  return producerEpoch > last.epoch || last.lastSequence === MAX_SEQUENCE ? 0 : last.lastSequence + 1;
}

function summaryOf({
  epoch,
  baseSequence,
  lastSequence,
  baseOffset,
  nextOffset,
  maxTimestamp,
}: RememberedBatch): BatchSummary {
  return [epoch, baseSequence, lastSequence, baseOffset, nextOffset, maxTimestamp];
}

function batchOf([
  epoch,
  baseSequence,
  lastSequence,
  baseOffset,
  nextOffset,
  maxTimestamp,
]: BatchSummary): RememberedBatch {
  return { epoch, baseSequence, lastSequence, baseOffset, nextOffset, maxTimestamp };
}
