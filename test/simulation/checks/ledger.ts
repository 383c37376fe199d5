import { NO_PRODUCER_ID, readRecords, type Batch } from '@millrace/records';
import { OFFSETS_TOPIC } from '../scenario.ts';
import type { World } from '../world/world.ts';

export interface CommittedRecord {
  readonly offset: number;
  readonly leaderEpoch: number;
  readonly key: string | undefined;
  readonly value: string | undefined;
  /** It was written with acks=all and without write.caching. */
  readonly isDurable: boolean;
  /** How many power losses there had been when it was committed. Any later one may take it, unless it is durable. */
  readonly powerLossCount: number;
}

/** All that has ever been below a high watermark of one partition. Every replica and every client must agree with it. */
export class Ledger {
  readonly topic: string;
  readonly name: string;
  endOffset = 0;
  /** The highest start of any replica's log. */
  startOffset = 0;
  lastDurable: CommittedRecord | undefined;
  readonly #world: World;
  readonly #records: CommittedRecord[] = [];
  readonly #lastOffsetsByKey = new Map<string | undefined, number>();
  readonly #lastBatches = new Map<number, { readonly lastSequence: number; readonly nextOffset: number }>();

  constructor(world: World, topic: string, index: number) {
    this.#world = world;
    this.topic = topic;
    this.name = `${topic}-${index}`;
  }

  /** The last record that no fault so far may have taken. */
  get lastKept(): CommittedRecord | undefined {
    const last = this.#records.at(-1);
    return last && !this.#mayBeLost(last) ? last : this.lastDurable;
  }

  /** Takes in a batch that a replica has below its high watermark. The replica's log had no batch since `fromOffset`. */
  observe(who: string, batch: Batch, fromOffset: number): void {
    if (fromOffset < this.endOffset) this.compare(who, batch, fromOffset);
    if (batch.nextOffset > this.endOffset) this.#extend(who, batch);
  }

  /** For a batch that follows `fromOffset` with nothing between. What lies past the ledger's end is not looked at. */
  compare(who: string, batch: Batch, fromOffset: number): void {
    let next = fromOffset;
    for (const { offset, value } of readRecords(batch, Infinity)) {
      if (offset < fromOffset || offset >= this.endOffset) continue;
      this.requireGap(who, next, offset);
      this.requireRecord(who, offset, value?.toString('latin1'));
      next = offset + 1;
    }
    this.requireGap(who, next, batch.nextOffset);
  }

  requireRecord(who: string, offset: number, value: string | undefined): void {
    const record = this.#records[this.#indexOf(offset)];
    if (record?.offset === offset && record.value === value) return;
    const committed = record?.offset === offset ? label(record.value) : 'nothing';
    this.fail(`${who} has ${label(value)} at offset ${offset}, where ${committed} was committed`);
  }

  /** Fails unless all records between the offsets had a reason to go. */
  requireGap(who: string, fromOffset: number, toOffset: number): void {
    if (fromOffset >= toOffset) return;
    const isCompacted = this.topic === 'compacted' || this.topic === OFFSETS_TOPIC;
    for (let index = this.#indexOf(fromOffset), record; (record = this.#records[index]); index++) {
      if (record.offset >= toOffset) return;
      if (isCompacted && this.#lastOffsetsByKey.get(record.key)! > record.offset) this.#world.count('compacted record');
      else if (this.#mayBeLost(record)) this.#world.count('lost unsynced record');
      else if (record.offset >= this.startOffset) this.fail(`${who} lacks ${label(record.value)} at ${record.offset}`);
    }
  }

  fail(message: string): void {
    this.#world.fail(`${this.name}: ${message}.`);
  }

  #extend(who: string, batch: Batch): void {
    const isDurable = this.topic === OFFSETS_TOPIC || (batch.producerId !== NO_PRODUCER_ID && this.topic !== 'cached');
    if (isDurable && batch.producerId !== NO_PRODUCER_ID) this.#checkSequence(who, batch);
    for (const { offset, key, value } of readRecords(batch, Infinity)) {
      if (offset < this.endOffset) continue;
      const record = {
        offset,
        leaderEpoch: batch.partitionLeaderEpoch,
        key: key?.toString('latin1'),
        value: value?.toString('latin1'),
        isDurable,
        powerLossCount: this.#powerLossCount,
      };
      this.#records.push(record);
      this.#lastOffsetsByKey.set(record.key, offset);
      if (isDurable) this.lastDurable = record;
    }
    this.endOffset = batch.nextOffset;
  }

  #checkSequence(who: string, { producerId, baseSequence, lastSequence, nextOffset }: Batch): void {
    const last = this.#lastBatches.get(producerId);
    const expected = last ? last.lastSequence + 1 : 0;
    // As in Kafka, a replica that was made after all of a producer's batches were deleted cannot know its sequence.
    const mayBeForgotten = last !== undefined && last.nextOffset <= this.startOffset;
    if (baseSequence !== expected && !mayBeForgotten)
      this.fail(`${who} committed sequence ${baseSequence} of producer ${producerId}, but ${expected} was next`);
    this.#lastBatches.set(producerId, { lastSequence, nextOffset });
  }

  get #powerLossCount(): number {
    return this.#world.counts['power loss'] ?? 0;
  }

  #mayBeLost(record: CommittedRecord): boolean {
    return !record.isDurable && record.powerLossCount < this.#powerLossCount;
  }

  /** Of the first record at or after the offset. */
  #indexOf(offset: number): number {
    let [low, high] = [0, this.#records.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#records[middle]!.offset < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function label(value: string | undefined): string {
  return JSON.stringify(value?.trimEnd() ?? null);
}
