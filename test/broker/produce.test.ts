import { ApiVersions, ErrorCode, InitProducerId, Produce } from '@millrace/protocol';
import { Batch, batchesIn, buildBatch } from '@millrace/records';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  batchOf,
  Client,
  CODECS,
  eventually,
  LATEST,
  MIB,
  ownBroker,
  produceRequest,
  range,
  recordsOf,
  valuesOf,
} from './client.ts';

let broker: BrokerProcess;
let client: Client;
beforeAll(async () => {
  broker = await startBrokerProcess();
  client = await Client.of(broker);
  return () => broker.close();
});

test('every advertised version appends, except those of message sets', async () => {
  const { apiKeys } = await client.connection.send(ApiVersions, 0, {});
  expect(apiKeys).toContainEqual({ apiKey: Produce.key, minVersion: 0, maxVersion: 11 });
  await client.createTopic('versions');
  for (const version of range(0, 12)) {
    expect(await client.produce('versions', batchOf([`v${version}`]), { version })).toMatchObject(
      version < 3
        ? { errorCode: ErrorCode.UnsupportedVersion, baseOffset: -1 }
        : {
            errorCode: ErrorCode.None,
            baseOffset: version - 3,
            logAppendTimeMs: -1,
            logStartOffset: version < 5 ? -1 : 0,
          },
    );
  }
  expect(valuesOf(await client.consume('versions'))).toEqual(range(3, 12).map((version) => `v${version}`));
});

test('pipelined requests of every acks keep their order, and acks=0 gets no answer', async () => {
  await client.createTopic('pipeline');
  const answers = range(0, 900).map(async (index) => {
    const acks = [-1, 1, 0][index % 3];
    const batch = batchOf([`${index}`]);
    if (acks !== 0) return (await client.produce('pipeline', batch, { acks })).baseOffset;
    await client.connection.sendOneWay(Produce, 11, produceRequest('pipeline', batch, 0));
    return index;
  });
  const latest = client.listOffset('pipeline', LATEST);
  expect(await Promise.all(answers)).toEqual(range(0, 900));
  expect((await latest).offset).toBe(900);
  expect(valuesOf(await client.consume('pipeline'))).toEqual(range(0, 900).map(String));
});

test('what was sent with acks=0 is kept although the producer hangs up at once', async () => {
  await client.createTopic('hasty');
  const connection = await broker.connect();
  await Promise.all(
    range(0, 1000).map((index) =>
      connection.sendOneWay(Produce, 11, produceRequest('hasty', batchOf([`${index}`]), 0)),
    ),
  );
  await connection.close();
  await eventually(async () => expect(valuesOf(await client.consume('hasty'))).toEqual(range(0, 1000).map(String)));
});

test('a failed write with acks=0 closes the connection', async () => {
  const connection = await broker.connect();
  await connection.sendOneWay(Produce, 11, produceRequest('missing', batchOf(['a']), 0));
  await connection.closed;
  await expect(connection.send(ApiVersions, 0, {})).rejects.toThrow(/Connection to/);
});

test('each partition of a request has its own outcome', async () => {
  await client.createTopic('mixed', {}, 2);
  const partitionData = [1, 2, -1, 0].map((index) => ({ index, records: batchOf(['a']) }));
  const request = { acks: -1, timeoutMs: 1000, topicData: [{ name: 'mixed', partitionData }] };
  expect((await client.connection.send(Produce, 11, request)).responses[0].partitionResponses).toMatchObject([
    { index: 1, errorCode: ErrorCode.None, baseOffset: 0 },
    { index: 2, errorCode: ErrorCode.UnknownTopicOrPartition, baseOffset: -1 },
    { index: -1, errorCode: ErrorCode.UnknownTopicOrPartition, baseOffset: -1 },
    { index: 0, errorCode: ErrorCode.None, baseOffset: 0 },
  ]);
});

test('min.insync.replicas counts as at most the number of replicas, and unknown acks are refused', async () => {
  await client.createTopic('strict', { 'min.insync.replicas': 2 });
  const codeOf = async (acks) => (await client.produce('strict', batchOf(['a']), { acks })).errorCode;
  expect(await Promise.all([-1, 1, 2].map(codeOf))).toEqual([
    ErrorCode.None,
    ErrorCode.None,
    ErrorCode.InvalidRequiredAcks,
  ]);
});

test.each(['none', ...CODECS] as const)("LogAppendTime gives %s records the broker's time", async (compression) => {
  const topic = `stamped-${compression}`;
  await client.createTopic(topic, { 'message.timestamp.type': 'LogAppendTime' });
  const beforeMs = Date.now();
  const { logAppendTimeMs } = await client.produce(
    topic,
    buildBatch([{ timestamp: 5 }, { timestamp: 9 }], { compression }).bytes,
  );
  expect(logAppendTimeMs).toBeGreaterThanOrEqual(beforeMs);
  expect(logAppendTimeMs).toBeLessThanOrEqual(Date.now());
  expect(await client.consume(topic)).toMatchObject([{ timestamp: logAppendTimeMs }, { timestamp: logAppendTimeMs }]);
  expect(await client.listOffset(topic, 7)).toMatchObject({ offset: 0, timestamp: logAppendTimeMs });
});

test.each(['producer', 'uncompressed', ...CODECS])('compression.type=%s decides what is stored', async (type) => {
  await client.createTopic(type, { 'compression.type': type });
  const sent = (['none', ...CODECS] as const).flatMap((compression) =>
    [1, 50_000].map((count) => ({ compression, value: compression.repeat(count) })),
  );
  await Promise.all(sent.map(({ compression, value }) => client.produce(type, batchOf([value], { compression }))));
  const fetched = await client.fetch(type);
  expect([...batchesIn(fetched.records)].map((batch) => batch.compression)).toEqual(
    sent.map(({ compression }) => ({ producer: compression, uncompressed: 'none' })[type] ?? type),
  );
  expect(valuesOf(recordsOf(fetched))).toEqual(sent.map(({ value }) => value));
});

test.each(CODECS)('a %s batch that is unpacked on a thread keeps its place in the pipeline', async (compression) => {
  const topic = `thread-${compression}`;
  await client.createTopic(topic);
  const sizes = [1, 3 * MIB, 2, 3, 3 * MIB + 1, 3 * MIB + 2, 4];
  const batches = sizes.map((size, baseSequence) =>
    batchOf([Buffer.alloc(size)], { compression, producerId: 1, producerEpoch: 0, baseSequence }),
  );
  const answers = await Promise.all(batches.map((batch) => client.produce(topic, batch)));
  expect(answers.map(({ baseOffset }) => baseOffset)).toEqual(range(0, sizes.length));
  expect((await client.consume(topic)).map(({ value }) => value.length)).toEqual(sizes);
});

const sequenced = (baseSequence, count = 1, producerEpoch = 0) =>
  batchOf(range(0, count).map(String), { producerId: 7, producerEpoch, baseSequence });
const appendedAt = (baseOffset) => ({ errorCode: ErrorCode.None, baseOffset });
const OUT_OF_ORDER = { errorCode: ErrorCode.OutOfOrderSequenceNumber, baseOffset: -1 };
const STALE = { errorCode: ErrorCode.InvalidProducerEpoch, baseOffset: -1 };

describe('an idempotent producer', () => {
  async function outcomesOf(topic, batches) {
    await client.createTopic(topic);
    return Promise.all(batches.map((batch) => client.produce(topic, batch)));
  }

  test('gets the first offset again for its last five batches', async () => {
    await outcomesOf(
      'retries',
      range(0, 6).map((index) => sequenced(2 * index, 2)),
    );
    await client.produce('retries', sequenced(12, 2));
    for (const sequence of [4, 6, 8, 10, 12]) {
      expect(await client.produce('retries', sequenced(sequence, 2))).toMatchObject(appendedAt(sequence));
    }
    expect(await client.produce('retries', sequenced(0, 2))).toMatchObject(OUT_OF_ORDER);
    expect(await client.consume('retries')).toHaveLength(14);
  });

  test('may retry at once, but may leave no gap and no overlap', async () => {
    const batches = [sequenced(40, 2), sequenced(40, 2), sequenced(43), sequenced(41, 2), sequenced(42)];
    expect(await outcomesOf('gaps', batches)).toMatchObject([
      appendedAt(0),
      appendedAt(0),
      OUT_OF_ORDER,
      OUT_OF_ORDER,
      appendedAt(2),
    ]);
  });

  test('starts a new epoch at 0, which fences the old one', async () => {
    const batches = [sequenced(0), sequenced(1, 1, 1), sequenced(0, 1, 1), sequenced(1), sequenced(0)];
    expect(await outcomesOf('epochs', batches)).toMatchObject([
      appendedAt(0),
      OUT_OF_ORDER,
      appendedAt(1),
      STALE,
      STALE,
    ]);
  });

  test.each([2, 5])('wraps its sequence with a batch of %i', async (count) => {
    const wrapping = sequenced(2 ** 31 - 2, count);
    const next = sequenced((new Batch(wrapping).baseSequence + count) % 2 ** 31);
    expect(await outcomesOf(`wrap-${count}`, [wrapping, next, wrapping])).toMatchObject([0, count, 0].map(appendedAt));
  });

  test.each(['SIGTERM', 'SIGKILL'] as const)(
    'is remembered across %s, and its id is not given out again',
    async (signal) => {
      const { broker: own, client: before } = await ownBroker();
      const request = { transactionalId: null, transactionTimeoutMs: 0 };
      const { producerId } = await before.connection.send(InitProducerId, 0, request);
      await before.createTopic('t');
      for (const sequence of range(0, 5)) await before.produce('t', sequenced(sequence, 1, 3));

      await own.restart(signal);
      const after = await Client.of(own);
      const batches = [
        sequenced(0, 1, 3),
        sequenced(4, 1, 3),
        sequenced(6, 1, 3),
        sequenced(5, 1, 2),
        sequenced(5, 1, 3),
      ];
      expect(await Promise.all(batches.map((batch) => after.produce('t', batch)))).toMatchObject([
        appendedAt(0),
        appendedAt(4),
        OUT_OF_ORDER,
        STALE,
        appendedAt(5),
      ]);
      expect((await after.connection.send(InitProducerId, 5, request)).producerId).toBeGreaterThan(producerId);
    },
  );
});
