import type { Leadership, Partition } from '@millrace/broker/node';
import { readLog } from '@millrace/log';
import { batchesIn } from '@millrace/records';
import type { Ledger } from './ledger.ts';

/** Holds one process's replica of a partition to the ledger, reading each batch once. */
export class ReplicaCheck {
  readonly partition: Partition;
  readonly #ledger: Ledger;
  readonly #host: string;
  #checkedOffset = 0;
  #leadership: Leadership | undefined;
  #highWatermark = 0;

  constructor(host: string, partition: Partition, ledger: Ledger) {
    this.#host = host;
    this.partition = partition;
    this.#ledger = ledger;
  }

  /** Call it whenever the high watermark may have moved. */
  follow(): void {
    const { log, leadership } = this.partition;
    const { highWatermark, startOffset, contents } = log;
    const ledger = this.#ledger;
    if (leadership && leadership === this.#leadership && highWatermark < this.#highWatermark)
      ledger.fail(`the high watermark fell from ${this.#highWatermark} to ${highWatermark} on ${this.#host}`);
    this.#leadership = leadership;
    this.#highWatermark = highWatermark;

    this.followStart();

    let offset = Math.max(Math.min(this.#checkedOffset, highWatermark), startOffset);
    const range = { endOffset: highWatermark, maxBytes: Infinity, atLeastOneBatch: true, keepsEmptyBatches: true };
    for (let read; (read = readLog(contents, { offset, ...range }));) {
      for (const batch of batchesIn(read.region.read())) {
        ledger.observe(this.#host, batch, offset);
        offset = batch.nextOffset;
      }
    }
    ledger.requireGap(this.#host, offset, highWatermark);
    this.#checkedOffset = offset;
  }

  followStart(): void {
    const { startOffset } = this.partition.log;
    const ledger = this.#ledger;
    if (startOffset <= ledger.startOffset) return;
    if (ledger.topic !== 'trimmed' || startOffset > ledger.endOffset)
      ledger.fail(`${this.#host} has dropped all before ${startOffset}`);
    ledger.startOffset = startOffset;
  }

  readAgain(): void {
    this.#checkedOffset = 0;
    this.follow();
  }

  /** For a member of the ISR or the ELR, which may be made the leader at any moment. */
  requireAllCommitted(): void {
    const { log } = this.partition;
    const { lastKept, lastDurable, endOffset } = this.#ledger;
    if (Math.max(log.endOffset, log.contents.lostUpTo) < endOffset)
      this.#ledger.fail(`${this.#host} is eligible to lead, but would give out offsets below ${endOffset} again`);
    if (!lastKept || lastKept.offset < this.#ledger.startOffset) return;
    const { offset, leaderEpoch } = lastKept;
    if (log.endOffset <= offset || log.contents.epochs.epochAt(offset) !== leaderEpoch)
      this.#ledger.fail(`${this.#host} is eligible to lead, but lacks offset ${offset} of epoch ${leaderEpoch}`);
    if (lastDurable && log.durability.tracker.durableOffset <= lastDurable.offset)
      this.#ledger.fail(`${this.#host} is eligible to lead, but has not synced offset ${lastDurable.offset}`);
  }
}
