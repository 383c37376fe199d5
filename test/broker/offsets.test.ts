import { ApiVersions, ErrorCode, ListOffsets, OffsetForLeaderEpoch } from '@millrace/protocol';
import { buildBatch } from '@millrace/records';
import { Random, startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { beforeAll, expect, test } from 'vitest';
import { batchOf, Client, CODECS, EARLIEST, FOR_EVER_MS, LATEST, MIB, ownBroker, range, recordsOf } from './client.ts';

const [MAX_TIMESTAMP, EARLIEST_LOCAL, LATEST_TIERED] = [-3, -4, -5];
const NOT_FOUND = { errorCode: ErrorCode.None, offset: -1, timestamp: -1 };

let broker: BrokerProcess;
let client: Client;
beforeAll(async () => {
  broker = await startBrokerProcess();
  client = await Client.of(broker);
  return () => broker.close();
});

test('every advertised version of ListOffsets answers the queries that it knows', async () => {
  const { apiKeys } = await client.connection.send(ApiVersions, 0, {});
  expect(apiKeys).toContainEqual({ apiKey: ListOffsets.key, minVersion: 1, maxVersion: 9 });
  await client.createTopic('versions');
  expect(await client.listOffset('versions', MAX_TIMESTAMP)).toMatchObject(NOT_FOUND);
  await client.produce('versions', buildBatch([10, 30, 20].map((timestamp) => ({ timestamp }))).bytes);
  for (const version of range(1, 10)) {
    const ask = (timestamp) => client.listOffset('versions', timestamp, { version });
    const since = (first, answer) => (version < first ? { errorCode: ErrorCode.UnsupportedVersion } : answer);
    expect(await ask(EARLIEST)).toMatchObject({ offset: 0, timestamp: -1 });
    expect(await ask(LATEST)).toMatchObject({ offset: 3, timestamp: -1, leaderEpoch: version < 4 ? -1 : 0 });
    expect(await ask(20)).toMatchObject({ offset: 1, timestamp: 30 });
    expect(await ask(31)).toMatchObject(NOT_FOUND);
    expect(await ask(MAX_TIMESTAMP)).toMatchObject(since(7, { offset: 1, timestamp: 30 }));
    expect(await ask(EARLIEST_LOCAL)).toMatchObject(since(8, { offset: 0 }));
    expect(await ask(LATEST_TIERED)).toMatchObject(since(9, NOT_FOUND));
  }
});

test('a partition that is asked about twice is refused', async () => {
  await client.createTopic('twice', {}, 2);
  const partitions = [0, 1, 0, 2].map((partitionIndex) => ({ partitionIndex, timestamp: LATEST }));
  const { topics } = await client.connection.send(ListOffsets, 9, {
    replicaId: -1,
    isolationLevel: 0,
    topics: [{ name: 'twice', partitions }],
  });
  expect(topics[0].partitions.map(({ errorCode }) => errorCode)).toEqual([
    ErrorCode.InvalidRequest,
    ErrorCode.None,
    ErrorCode.InvalidRequest,
    ErrorCode.UnknownTopicOrPartition,
  ]);
});

test('a time finds the first record at or after it, although timestamps go backwards', async () => {
  await client.createTopic('times', { 'segment.bytes': 2048, 'index.interval.bytes': 200, 'retention.ms': -1 });
  const random = new Random(1);
  const times = range(0, 500).map((index) => index + random.below(100));
  await Promise.all(
    range(0, 100).map((index) => {
      const records = times.slice(5 * index, 5 * index + 5).map((timestamp) => ({ timestamp }));
      return client.produce('times', buildBatch(records, { compression: random.pick(['none', ...CODECS]) }).bytes);
    }),
  );
  const expected = range(0, 601).map((time) => times.findIndex((each) => each >= time));
  expect(await Promise.all(range(0, 601).map((time) => client.listOffset('times', time)))).toMatchObject(
    expected.map((offset) => ({ offset, timestamp: times[offset] ?? -1 })),
  );
  expect((await client.listOffset('times', MAX_TIMESTAMP)).offset).toBe(times.indexOf(Math.max(...times)));
});

test('a time is found inside a batch that is unpacked on a thread', async () => {
  await client.createTopic('large');
  const records = [10, 5, 30, 20].map((timestamp) => ({ timestamp, value: Buffer.alloc(MIB) }));
  await client.produce('large', buildBatch(records, { compression: 'gzip' }).bytes);
  expect(await client.listOffset('large', 11)).toMatchObject({ offset: 2, timestamp: 30 });
});

test('each start begins a leader epoch, whose end is remembered', async () => {
  const { broker: own, client: first } = await ownBroker();
  await first.createTopic('t');
  await first.produce('t', batchOf(['a', 'b']));
  await own.restart('SIGTERM');
  await own.restart('SIGKILL');
  await (await Client.of(own)).produce('t', batchOf(['c']));
  await own.restart('SIGKILL');
  const last = await Client.of(own);

  // A restart takes two epochs, and nobody leads in the first.
  const endOf = async (leaderEpoch, version, currentLeaderEpoch = 6) => {
    const topics = [{ topic: 't', partitions: [{ partition: 0, currentLeaderEpoch, leaderEpoch }] }];
    return (await last.connection.send(OffsetForLeaderEpoch, version, { topics })).topics[0].partitions[0];
  };
  const ends = [
    [-1, -1],
    [0, 2],
    [0, 2],
    [0, 2],
    [0, 2],
    [4, 3],
    [4, 3],
    [6, 3],
    [-1, -1],
  ];
  for (const version of [2, 3, 4]) {
    expect(await Promise.all(range(-1, 8).map((epoch) => endOf(epoch, version)))).toMatchObject(
      ends.map(([leaderEpoch, endOffset]) => ({ errorCode: ErrorCode.None, leaderEpoch, endOffset })),
    );
  }
  for (const [currentLeaderEpoch, errorCode] of [
    [5, ErrorCode.FencedLeaderEpoch],
    [7, ErrorCode.UnknownLeaderEpoch],
  ]) {
    expect(await endOf(0, 4, currentLeaderEpoch)).toMatchObject({ errorCode });
    expect(await last.fetch('t', { currentLeaderEpoch })).toMatchObject({ errorCode });
    expect(await last.listOffset('t', LATEST, { currentLeaderEpoch })).toMatchObject({ errorCode });
  }

  const fetchAfter = (lastFetchedEpoch, fetchOffset) =>
    last.fetch('t', { lastFetchedEpoch, fetchOffset, maxWaitMs: FOR_EVER_MS });
  const diverged = { errorCode: ErrorCode.None, divergingEpoch: { epoch: 0, endOffset: 2 }, records: Buffer.alloc(0) };
  expect(recordsOf(await fetchAfter(0, 2))).toMatchObject([{ offset: 2 }]);
  expect(await fetchAfter(0, 9)).toMatchObject(diverged);
  expect(await fetchAfter(1, 2)).toMatchObject(diverged);
  expect(await fetchAfter(7, 2)).toMatchObject({ errorCode: ErrorCode.OffsetOutOfRange });
});
