import assert from 'node:assert/strict';
import type { LogSettings, PartitionId, PartitionLog } from '@millrace/log';
import type { Random } from '@millrace/testing';
import { batchesOf, batchOf, recordsOf, type StoredRecord } from './log-process.ts';

type Entries = (readonly [key: string, value: string | null])[];

interface Send {
  readonly entries: Entries;
  readonly sequence: number;
}

const PRODUCER_ID = 7;
const MAX_IN_FLIGHT = 5;
/** No batch of the workload spans as many offsets, so one that does fills the gap after a power loss. */
const FILLER_OFFSETS = 1000;

/** Producers of one partition, and what they and its consumers have been promised. */
export class PartitionModel {
  readonly id: PartitionId;
  readonly settings: Partial<LogSettings>;
  /** Every record that was given an offset and is not known to be lost. */
  readonly #written = new Map<number, StoredRecord>();
  readonly #random: Random;
  /** The idempotent producer's sends without an answer. It repeats them after a restart or an error. */
  readonly #unanswered: Send[] = [];
  #inFlightCount = 0;
  #mustResend = false;
  #nextSequence = 0;
  #valueCount = 0;
  /** Records below it survive a power loss. */
  #durableOffset = 0;
  /** Records below it may have been read, and survive the death of the process. */
  #seenOffset = 0;
  #promisedStart = 0;
  #highestStart = 0;
  #log: PartitionLog | undefined;
  answerCount = 0;

  constructor(id: PartitionId, settings: Partial<LogSettings>, random: Random) {
    this.id = id;
    this.settings = settings;
    this.#random = random;
  }

  get isIdle(): boolean {
    return this.#unanswered.length === 0;
  }

  /** From now on, whatever the dead process does is unheard. */
  detach(): void {
    this.observe();
    this.#log = undefined;
  }

  observe(): void {
    if (!this.#log) return;
    this.#seenOffset = Math.max(this.#seenOffset, this.#log.safeOffset);
    this.#highestStart = Math.max(this.#highestStart, this.#log.startOffset);
  }

  sendDurable(nowMs: number, mayAdd = true): void {
    if (this.#mustResend && this.#inFlightCount === 0) {
      this.#mustResend = false;
      for (const send of Array.from(this.#unanswered)) if (!this.#mustResend) this.#transmit(send, nowMs);
    } else if (mayAdd && !this.#mustResend && this.#unanswered.length < MAX_IN_FLIGHT) {
      const send = { entries: this.#newEntries(), sequence: this.#nextSequence };
      this.#nextSequence += send.entries.length;
      this.#unanswered.push(send);
      this.#transmit(send, nowMs);
    }
  }

  sendUnsynced(nowMs: number): void {
    const entries = this.#newEntries();
    this.#note(entries);
    this.#log?.append(batchOf(entries, nowMs), { leaderEpoch: 0, durable: false }).catch(() => {});
  }

  deleteSomeRecords(): void {
    const log = this.#log;
    if (!log) return;
    const offset = Math.min(log.startOffset + this.#random.below(30), log.safeOffset);
    log.deleteBefore(offset).then(
      () => this.#log === log && (this.#promisedStart = Math.max(this.#promisedStart, offset)),
      () => {},
    );
  }

  /** Checks a recovered log against the promises, and goes on with it. */
  attach(log: PartitionLog, wasPowerLost: boolean): void {
    const last = batchesOf(log).at(-1);
    const endsInNewFiller = last && last.lastOffsetDelta > FILLER_OFFSETS && last.nextOffset > this.#seenOffset;
    const survivedOffset = endsInNewFiller ? last.baseOffset : log.endOffset;
    const promisedOffset = wasPowerLost ? this.#durableOffset : this.#seenOffset;
    assert(
      survivedOffset >= promisedOffset,
      `records from ${survivedOffset} on are lost, but ${promisedOffset} was promised`,
    );
    assert(log.endOffset >= this.#seenOffset, `offset ${log.endOffset} will be given out again`);
    assert(log.startOffset >= this.#promisedStart, 'deleted records came back');
    assert(log.startOffset <= this.#highestStart, 'the log starts later than it ever did');
    for (const offset of this.#written.keys()) if (offset >= survivedOffset) this.#written.delete(offset);

    this.#log = log;
    this.#durableOffset = this.#seenOffset = log.endOffset;
    this.#inFlightCount = 0;
    this.#mustResend = true;
    this.verify();
  }

  /** The log holds the written records, once each and at their offsets, less what retention and compaction may take. */
  verify(): void {
    const log = this.#log;
    if (!log) return;
    const records = recordsOf(log, this.#random.pick([1, 700, 1 << 20]));
    const expected = [...this.#written.values()]
      .filter(({ offset }) => offset >= log.startOffset && offset < log.safeOffset)
      .sort((a, b) => a.offset - b.offset);
    if (!this.settings.compaction) assert.deepEqual(records, expected);

    for (const record of records) assert.deepEqual(record, this.#written.get(record.offset));
    assert(
      records.every(({ offset }, index) => index === 0 || offset > records[index - 1]!.offset),
      'offsets must rise',
    );
    assert.deepEqual(tableOf(records), tableOf(expected));

    const counts = records.flatMap(({ value }) => (value?.startsWith('d') ? Number.parseInt(value.slice(1), 10) : []));
    assert(
      counts.every((count, index) => index === 0 || count > counts[index - 1]!),
      'durable records are repeated or reordered',
    );
  }

  #transmit(send: Send, nowMs: number): void {
    const log = this.#log;
    if (!log) return;
    const entries = send.entries.map(([key, value]) => [key, value && `d${value}`] as const);
    const compression = this.#random.pick(['none', 'none', 'gzip'] as const);
    const batch = batchOf(entries, nowMs, {
      producerId: PRODUCER_ID,
      producerEpoch: 0,
      baseSequence: send.sequence,
      compression,
    });
    const verdict = log.contents.producers.check(batch);
    // The send before this one was refused, and the answer that says so is on its way.
    if (verdict.kind === 'out-of-order' && this.#inFlightCount > 0) return void (this.#mustResend = true);
    assert(verdict.kind === 'next' || verdict.kind === 'duplicate', `sequence ${send.sequence} is ${verdict.kind}`);

    if (verdict.kind === 'next') this.#note(entries);
    const nextOffset = verdict.kind === 'next' ? log.endOffset + entries.length : verdict.original.nextOffset;
    const answer =
      verdict.kind === 'next' ? log.append(batch, { leaderEpoch: 0, durable: true }) : log.confirm(nextOffset, true);
    this.#inFlightCount++;
    void answer
      .then(
        () => true,
        () => false,
      )
      .then((isAcknowledged) => {
        if (this.#log !== log) return;
        this.#inFlightCount--;
        if (!isAcknowledged) return void (this.#mustResend = true);
        this.#durableOffset = Math.max(this.#durableOffset, nextOffset);
        this.#unanswered.splice(this.#unanswered.indexOf(send), 1);
        this.answerCount++;
      });
  }

  /** An offset whose write failed is given out again, so a later record takes its place here too. */
  #note(entries: Entries): void {
    const baseOffset = this.#log?.endOffset;
    if (baseOffset === undefined) return;
    entries.forEach(([key, value], index) =>
      this.#written.set(baseOffset + index, { offset: baseOffset + index, key, value }),
    );
  }

  #newEntries(): Entries {
    const random = this.#random;
    const padding = random.chance(0.01) ? 50_000 : random.below(300);
    return Array.from({ length: 1 + random.below(3) }, (_, index) => [
      `key${random.below(12)}`,
      random.chance(0.15) ? null : `${this.#valueCount++} `.padEnd(index === 0 ? padding : 0, 'x'),
    ]);
  }
}

function tableOf(records: readonly StoredRecord[]): Map<string, string> {
  const table = new Map<string, string>();
  for (const { key, value } of records) {
    if (value === null) table.delete(key);
    else table.set(key, value);
  }
  return table;
}
