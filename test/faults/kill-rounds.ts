import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionError, ErrorCode } from '@millrace/protocol';
import { Random, type BrokerProcess } from '@millrace/testing';
import { expect } from 'vitest';
import { Client, EARLIEST, eventually, KIB, LATEST, MIB, ownBroker, type Settings } from '../broker/client.ts';
import { Ledger } from './ledger.ts';
import { Writer } from './writer.ts';

const RETENTION_BYTES = 256 * KIB;
const BROKER = {
  'log.journal.max.bytes': MIB,
  'log.flush.offset.checkpoint.interval.ms': 40,
  'log.retention.check.interval.ms': 30,
  'log.cleaner.backoff.ms': 10,
  'log.cleaner.dedupe.buffer.size': MIB,
  'offsets.topic.num.partitions': 1,
  'offsets.topic.segment.bytes': 4 * KIB,
};
const TOPICS: { name: string; hasPlainWriter: boolean; settings: Settings }[] = [
  { name: 'durable', hasPlainWriter: false, settings: { 'segment.bytes': 256 * KIB } },
  { name: 'mixed', hasPlainWriter: true, settings: { 'segment.bytes': 256 * KIB } },
  { name: 'trimmed', hasPlainWriter: true, settings: { 'retention.bytes': RETENTION_BYTES } },
  {
    name: 'compacted',
    hasPlainWriter: true,
    settings: { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0.01 },
  },
];
/** One round in so many goes on until the broker has done every kind of housekeeping. */
const THOROUGH_EVERY = 5;

export interface Coverage {
  acknowledgedBatches: number;
  commits: number;
  /** Retries of batches that the broker had stored, but not acknowledged, when it was killed. */
  duplicates: number;
  checkpoints: number;
  compactions: number;
  trimmedOffsets: number;
}

interface Topic {
  readonly name: string;
  readonly ledger: Ledger;
  readonly writers: readonly Writer[];
  /** Where the next check of a topic that only grows starts. The last check reads it all again. */
  checkedOffset: number;
}

/** Kills a broker under load again and again, and checks all its promises after each start. */
export async function surviveKills(roundCount: number, seed: number): Promise<Coverage> {
  const random = new Random(seed);
  const { broker, client: first } = await ownBroker(BROKER);
  const topics = await createTopics(first, random);
  const coverage = {
    acknowledgedBatches: 0,
    commits: 0,
    duplicates: 0,
    checkpoints: 0,
    compactions: 0,
    trimmedOffsets: 0,
  };
  const countBatches = (): number =>
    topics.flatMap(({ writers }) => writers).reduce((sum, each) => sum + each.acknowledgedBatches, 0);
  const commitForEver = async (client: Client): Promise<never> => {
    for (; ; coverage.commits++) expect(await client.commit('group', 'durable', coverage.commits)).toBe(ErrorCode.None);
  };
  await first.committed('group', 'durable');

  for (let round = 0; round < roundCount; round++) {
    const loops = [commitForEver, ...topics.flatMap(({ writers }) => writers.map((writer) => writer.run.bind(writer)))];
    const clients = await Promise.all(loops.map(() => Client.of(broker)));
    const load = Promise.all(loops.map((loop, index) => loop(clients[index]!).catch(unlessDisconnected)));
    const goal = countBatches() + random.below(600);
    const dueForKill = async (): Promise<void> => {
      if (round % THOROUGH_EVERY === 0) await housekeeping(broker, coverage.trimmedOffsets);
      await eventually(() => expect(countBatches()).toBeGreaterThan(goal));
      coverage.checkpoints += await broker.metric('millrace_checkpoints_total');
      coverage.compactions += await broker.metric('millrace_compactions_total');
      await sleep(random.below(10));
    };
    await Promise.race([load, dueForKill()]);
    expect(await broker.stop('SIGKILL'), broker.log).toBeNull();
    expect(broker.log).not.toMatch(/\berror\b/i);
    await load;
    await broker.start();

    const client = await Client.of(broker);
    for (const topic of topics) {
      const { offset: endOffset } = await client.listOffset(topic.name, LATEST);
      const offsets = await Promise.all(topic.writers.map((writer) => writer.recover(client)));
      coverage.duplicates += offsets.flat().filter((offset) => offset < endOffset).length;
      if (round === roundCount - 1) topic.checkedOffset = 0;
      expect(await faultsOf(topic, client), `${topic.name} in round ${round} of seed ${seed}`).toEqual([]);
    }
    expect([coverage.commits - 1, coverage.commits]).toContain(await client.committed('group', 'durable'));
    coverage.trimmedOffsets = (await client.listOffset('trimmed', EARLIEST)).offset;
  }
  return { ...coverage, acknowledgedBatches: countBatches() };
}

async function createTopics(client: Client, random: Random): Promise<Topic[]> {
  const topics: Topic[] = [];
  for (const { name, hasPlainWriter, settings } of TOPICS) {
    await client.createTopic(name, { 'segment.bytes': 32 * KIB, 'file.delete.delay.ms': 0, ...settings });
    const ledger = new Ledger();
    const writers = [1, hasPlainWriter ? undefined : 2].map(
      (producerId) => new Writer({ topic: name, ledger, random, producerId, reusesKeys: name === 'compacted' }),
    );
    topics.push({ name, ledger, writers, checkedOffset: 0 });
  }
  return topics;
}

async function housekeeping(broker: BrokerProcess, trimmedOffsets: number): Promise<void> {
  const client = await Client.of(broker);
  await eventually(async () => {
    expect((await client.listOffset('trimmed', EARLIEST)).offset).toBeGreaterThan(trimmedOffsets);
    expect(await broker.metric('millrace_checkpoints_total')).toBeGreaterThan(1);
    expect(await broker.metric('millrace_compactions_total')).toBeGreaterThan(1);
  });
}

async function faultsOf(topic: Topic, client: Client): Promise<string[]> {
  const { name, ledger, checkedOffset } = topic;
  if (name === 'trimmed') return await faultsOfTrimmed(topic, client);
  const records = await client.consume(name, checkedOffset);
  if (name !== 'compacted') topic.checkedOffset = records.at(-100)?.offset ?? checkedOffset;
  return ledger.faultsIn(records, checkedOffset);
}

async function faultsOfTrimmed({ name, ledger }: Topic, client: Client): Promise<string[]> {
  // Retention may overtake the reader, which then starts again.
  const { startOffset, records } = await eventually(async () => {
    const { offset } = await client.listOffset(name, EARLIEST);
    return { startOffset: offset, records: await client.consume(name, offset) };
  });
  const valueBytes = records.reduce((sum, { value }) => sum + value!.length, 0);
  if (startOffset > 0 && valueBytes < 0.8 * RETENTION_BYTES) return [`retention left only ${valueBytes} bytes`];
  return ledger.faultsIn(records, startOffset);
}

function unlessDisconnected(error: unknown): void {
  if (!(error instanceof ConnectionError)) throw error;
}
