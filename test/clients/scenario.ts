import type { Compression } from '@millrace/records';
import { expect, test } from 'vitest';
import { brokerWithTopic, numberedRecords, storedBatches, TOPIC } from './fixtures.ts';

/** What every client must be able to do, once for each of its codecs. */
export function testClient(client: Client): void {
  test.for(client.codecs)(`${client.name} resumes from its commits after a restart (codec: %s)`, async (codec) => {
    const broker = await brokerWithTopic({ partitions: 3 });
    const target = { address: broker.address, topic: TOPIC };

    async function produce(round: string): Promise<ConsumedRecord[]> {
      const records = numberedRecords(round, RECORDS_PER_ROUND);
      const headers = { round, city: 'Zürich' };
      await client.produce({ ...target, codec, headers, records });
      return records.map((record) => ({ ...record, headers }));
    }
    async function expectToConsume(expected: ConsumedRecord[]): Promise<void> {
      const consumed = await client.consume({ ...target, group: 'billing', count: expected.length });
      expect(byKey(consumed)).toEqual(byKey(expected));
    }

    await expectToConsume(await produce('read'));
    const unread = await produce('unread');
    await broker.restart();
    await expectToConsume([...unread, ...(await produce('new'))]);

    const batches = storedBatches(broker);
    expect(new Set(batches.map(({ compression }) => compression))).toEqual(new Set([codec]));
    expect(batches.reduce((count, { recordCount }) => count + recordCount, 0)).toBe(3 * RECORDS_PER_ROUND);
  });
}

export interface Client {
  readonly name: string;
  readonly codecs: readonly Compression[];
  /** Resolves when every record is acknowledged. */
  produce(job: ProduceJob): Promise<unknown>;
  /** Joins the group, reads at least `count` records from its commits or else from the start, commits and leaves. */
  consume(job: ConsumeJob): Promise<ConsumedRecord[]>;
}

export interface KeyedRecord {
  readonly key: string;
  readonly value: string;
}

export interface ConsumedRecord extends KeyedRecord {
  readonly headers: Record<string, string>;
}

interface Target {
  readonly address: string;
  readonly topic: string;
}

interface ProduceJob extends Target {
  readonly codec: Compression;
  /** Given to every record. */
  readonly headers: Record<string, string>;
  readonly records: readonly KeyedRecord[];
}

interface ConsumeJob extends Target {
  readonly group: string;
  readonly count: number;
}

export const ALL_CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

/** Enough for a batch to span several of a codec's blocks. */
const RECORDS_PER_ROUND = 600;

/** The sort is stable, so the order of each key's records is still compared. */
function byKey(records: ConsumedRecord[]): ConsumedRecord[] {
  return records.toSorted((a, b) => a.key.localeCompare(b.key));
}
