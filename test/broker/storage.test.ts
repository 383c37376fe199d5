import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ErrorCode } from '@millrace/protocol';
import { buildBatch } from '@millrace/records';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { Kafka, logLevel } from 'kafkajs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { batchOf, Client, EARLIEST, eventually, ownBroker, range, valuesOf } from './client.ts';

let broker: BrokerProcess;
let client: Client;
beforeAll(async () => {
  broker = await startBrokerProcess({
    'log.retention.check.interval.ms': 20,
    'log.cleaner.backoff.ms': 20,
    'log.flush.offset.checkpoint.interval.ms': 50,
  });
  client = await Client.of(broker);
  return () => broker.close();
});

/** Two such batches do not fit into a segment of 1024 bytes. */
const FILLER = Buffer.alloc(600);
const COMPACTED = {
  'cleanup.policy': 'compact',
  'segment.bytes': 1024,
  'min.cleanable.dirty.ratio': 0,
  'delete.retention.ms': 0,
};
const keyed = (key, value, options = {}) =>
  buildBatch([{ key: Buffer.from(key), value, timestamp: Date.now() }], options).bytes;
const offsetsOf = async (topic) => (await client.consume(topic)).map(({ offset }) => offset);

test('retention by size moves the start of the log', async () => {
  await client.createTopic('sized', { 'segment.bytes': 1024, 'retention.bytes': 3 * batchOf([FILLER]).length });
  await Promise.all(range(0, 10).map(() => client.produce('sized', batchOf([FILLER]))));
  await eventually(async () => expect((await client.listOffset('sized', EARLIEST)).offset).toBe(7));
  expect((await client.fetch('sized', { fetchOffset: 6 })).errorCode).toBe(ErrorCode.OffsetOutOfRange);
  expect(await client.consume('sized', 7)).toHaveLength(3);
  expect((await client.listOffset('sized', 0)).offset).toBe(7);
});

test('retention by time can empty a log, whose offsets go on', async () => {
  await client.createTopic('aged', { 'retention.ms': 3_600_000 });
  await client.produce('aged', buildBatch([{ timestamp: 1000 }, { timestamp: 2000 }]).bytes);
  await eventually(async () => expect((await client.listOffset('aged', EARLIEST)).offset).toBe(2));
  expect(await client.produce('aged', batchOf(['new']))).toMatchObject({ baseOffset: 2, logStartOffset: 2 });
  expect(valuesOf(await client.consume('aged', 2))).toEqual(['new']);
});

test('compaction keeps the last record of each key at its offset, and drops tombstones in the end', async () => {
  await client.createTopic('keys', COMPACTED);
  for (const key of ['a', 'b', 'a', 'c']) await client.produce('keys', keyed(key, FILLER));
  await client.produce('keys', keyed('b', null));
  await client.produce('keys', keyed('d', FILLER));
  await eventually(async () => expect(await offsetsOf('keys')).toEqual([2, 3, 5]));
  expect(await client.produce('keys', batchOf(['no key']))).toMatchObject({
    errorCode: ErrorCode.InvalidRecord,
    recordErrors: [{ batchIndex: 0 }],
  });
});

test('KafkaJS reads on over the empty batches that stand for idempotent producers', async () => {
  await client.createTopic('hollow', COMPACTED);
  for (const producerId of range(0, 40)) {
    const key = producerId === 0 || producerId === 39 ? `own-${producerId}` : 'shared';
    await client.produce('hollow', keyed(key, FILLER, { producerId, producerEpoch: 0, baseSequence: 0 }));
  }
  await eventually(async () => expect(await offsetsOf('hollow')).toEqual([0, 38, 39]));
  const retry = keyed('shared', FILLER, { producerId: 5, producerEpoch: 0, baseSequence: 0 });
  expect((await client.produce('hollow', retry)).baseOffset).toBe(5);

  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId: 'g', maxBytesPerPartition: 200, maxWaitTimeInMs: 50 });
  onTestFinished(() => consumer.disconnect());
  const seen = [];
  await consumer.subscribe({ topic: 'hollow', fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void seen.push(message.offset) });
  await eventually(() => expect(seen).toEqual(['0', '38', '39']));
});

test('partitions spread over log.dirs, and are found again in any order of those', async () => {
  const root = mkdtempSync(join(tmpdir(), 'millrace-dirs-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const directories = ['a', 'b', 'c'].map((name) => join(root, name));
  const { broker: own, client: before } = await ownBroker({
    'log.dirs': directories.join(),
    'metadata.log.dir': directories[0],
  });
  await before.createTopic('t', {}, 6);
  for (const partition of range(0, 6)) await before.produce('t', batchOf([`${partition}`]), { partition });
  const counts = () => directories.map((path) => readdirSync(path).filter((name) => /^t-\d$/.test(name)).length);
  expect(counts()).toEqual([2, 2, 2]);

  await own.restart('SIGKILL', { 'log.dirs': directories.toReversed().join() });
  const after = await Client.of(own);
  for (const partition of range(0, 6))
    expect(valuesOf(await after.consume('t', 0, partition))).toEqual([`${partition}`]);
  await after.deleteTopic('t');
  await eventually(() => expect(counts()).toEqual([0, 0, 0]));
});
