import { ErrorCode } from '@millrace/protocol';
import { buildBatch } from '@millrace/records';
import type { Random } from '@millrace/testing';
import { expect } from 'vitest';
import { range, type Client } from '../broker/client.ts';
import type { Ledger } from './ledger.ts';

interface Unanswered {
  readonly bytes: Buffer;
  readonly records: readonly { key: string; label: string }[];
}

export interface WriterOptions {
  readonly topic: string;
  readonly ledger: Ledger;
  readonly random: Random;
  readonly reusesKeys: boolean;
  /** With one, the writer asks for acks=all and retries. Without, it asks for acks=1 and gives up. */
  readonly producerId?: number;
}

const MAX_IN_FLIGHT = 5;
const REUSED_KEYS = 20;
/** So a compacted topic also has old records that must stay. */
const LASTING_KEY_SHARE = 0.01;

/** A producer of numbered records, which outlives the broker's restarts. */
export class Writer {
  acknowledgedBatches = 0;
  readonly #options: WriterOptions;
  readonly #unanswered: Unanswered[] = [];
  #nextNumber = 0;

  constructor(options: WriterOptions) {
    this.#options = options;
  }

  /** Writes until the connection breaks, and rejects with that. */
  async run(client: Client): Promise<never> {
    const inFlight: Promise<number>[] = [];
    for (;;) {
      const batch = this.#nextBatch();
      this.#unanswered.push(batch);
      const answer = this.#send(client, batch);
      // A broken connection rejects them all, and the oldest reports it.
      answer.catch(() => {});
      if (inFlight.push(answer) === MAX_IN_FLIGHT) await inFlight.shift();
    }
  }

  /** Deals with the batches that got no answer. Resolves to the offsets of those that it sent again. */
  recover(client: Client): Promise<number[]> {
    if (this.#options.producerId === undefined) this.#unanswered.length = 0;
    return Promise.all(this.#unanswered.map((batch) => this.#send(client, batch)));
  }

  async #send(client: Client, { bytes, records }: Unanswered): Promise<number> {
    const { topic, ledger, producerId } = this.#options;
    const { errorCode, baseOffset } = await client.produce(topic, bytes, { acks: producerId === undefined ? 1 : -1 });
    expect(errorCode).toBe(ErrorCode.None);
    this.#unanswered.shift();
    this.acknowledgedBatches++;
    records.forEach(({ key, label }, index) => ledger.acknowledge(baseOffset + index, key, label));
    return baseOffset;
  }

  #nextBatch(): Unanswered {
    const { random, producerId, reusesKeys } = this.#options;
    const name = producerId ?? 'plain';
    const baseSequence = this.#nextNumber;
    const records = range(baseSequence, (this.#nextNumber += 1 + random.below(3))).map((number) => {
      const label = `${name}:${number}`;
      const isReused = reusesKeys && !random.chance(LASTING_KEY_SHARE);
      return { label, key: isReused ? `${name}/${random.below(REUSED_KEYS)}` : label };
    });
    const { bytes } = buildBatch(
      records.map(({ key, label }) => ({
        key: Buffer.from(key),
        value: Buffer.from(`${label}:`.padEnd(random.below(1500), '.')),
        timestamp: Date.now(),
      })),
      producerId === undefined ? {} : { producerId, producerEpoch: 0, baseSequence },
    );
    return { bytes, records };
  }
}
