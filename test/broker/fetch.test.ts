import { randomBytes } from 'node:crypto';
import { ApiVersions, decodeResponse, ErrorCode, Fetch, randomUuid } from '@millrace/protocol';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { beforeAll, expect, test } from 'vitest';
import {
  batchOf,
  Client,
  eventually,
  fetchRequest,
  FOR_EVER_MS,
  KIB,
  MIB,
  range,
  recordsOf,
  valuesOf,
} from './client.ts';
import { frameOf, rawSocket, readFrames } from './raw-socket.ts';

let broker: BrokerProcess;
let client: Client;
beforeAll(async () => {
  broker = await startBrokerProcess({ 'fetch.max.bytes': 20 * MIB });
  client = await Client.of(broker);
  return () => broker.close();
});

/** Starts a fetch on a connection of its own, and resolves once the broker has read it. */
async function startLongPoll(topic, options = {}) {
  const reader = await Client.of(broker);
  const receivedBytes = await broker.metric('millrace_received_bytes_total');
  const answer = reader.fetch(topic, { maxWaitMs: FOR_EVER_MS, ...options });
  await eventually(async () =>
    expect(await broker.metric('millrace_received_bytes_total')).toBeGreaterThan(receivedBytes),
  );
  return { reader, answer };
}

test('every advertised version reads whole batches, by name or by id', async () => {
  const { apiKeys } = await client.connection.send(ApiVersions, 0, {});
  expect(apiKeys).toContainEqual({ apiKey: Fetch.key, minVersion: 4, maxVersion: 17 });
  const topicId = await client.createTopic('versions');
  for (const values of [['a'], ['b', 'c'], ['d']]) await client.produce('versions', batchOf(values));

  const partitions = [0, 1].map((partition) => ({ partition, fetchOffset: 2, partitionMaxBytes: MIB }));
  const topics = [
    { topic: 'versions', topicId, partitions },
    { topic: 'missing', topicId: randomUuid(), partitions },
  ];
  for (const version of range(4, 18)) {
    const { responses, sessionId } = await client.connection.send(Fetch, version, {
      maxWaitMs: FOR_EVER_MS,
      minBytes: MIB,
      topics,
    });
    const [found, beyond] = responses[0].partitions;
    expect(sessionId).toBe(0);
    expect(found).toMatchObject({
      errorCode: ErrorCode.None,
      highWatermark: 4,
      lastStableOffset: 4,
      logStartOffset: version < 5 ? -1 : 0,
    });
    expect(valuesOf(recordsOf(found))).toEqual(['b', 'c', 'd']);
    expect(beyond).toMatchObject({ errorCode: ErrorCode.UnknownTopicOrPartition, records: Buffer.alloc(0) });
    expect(responses[1].partitions[0].errorCode).toBe(
      version < 13 ? ErrorCode.UnknownTopicOrPartition : ErrorCode.UnknownTopicId,
    );
  }
});

test('offsets outside the log, sessions and zstd for old clients are refused', async () => {
  await client.createTopic('refusals', { 'compression.type': 'zstd' });
  for (const fetchOffset of [-1, 1]) {
    expect((await client.fetch('refusals', { fetchOffset })).errorCode).toBe(ErrorCode.OffsetOutOfRange);
  }
  expect((await client.fetch('refusals', {}, 9)).errorCode).toBe(ErrorCode.UnsupportedCompressionType);
  const incremental = fetchRequest('refusals', { sessionId: 5, sessionEpoch: 1 });
  expect((await client.connection.send(Fetch, 12, incremental)).errorCode).toBe(ErrorCode.FetchSessionIdNotFound);
});

test('a long poll waits for its minimum of bytes, and later requests wait behind it', async () => {
  await client.createTopic('poll');
  const batch = batchOf(['a']);
  const { reader, answer } = await startLongPoll('poll', { minBytes: 3 * batch.length });
  const later = reader.listOffset('poll', -1);
  for (let count = 0; count < 3; count++) await client.produce('poll', batch);
  expect(recordsOf(await answer)).toHaveLength(3);
  expect((await later).offset).toBe(3);
});

test('a long poll gives what there is when its time is up', async () => {
  await client.createTopic('patience');
  await client.produce('patience', batchOf(['a']));
  expect(valuesOf(recordsOf(await client.fetch('patience', { maxWaitMs: 20, minBytes: MIB })))).toEqual(['a']);
});

test('a long poll ends when its topic is deleted', async () => {
  await client.createTopic('doomed');
  const { answer } = await startLongPoll('doomed');
  await client.deleteTopic('doomed');
  expect((await answer).errorCode).toBe(ErrorCode.UnknownTopicOrPartition);
});

test('only the first partition with records may exceed the limits, and by one batch', async () => {
  await client.createTopic('limits', {}, 3);
  const batch = batchOf([Buffer.alloc(KIB)]);
  for (const partition of [1, 1, 1, 2, 2, 2]) await client.produce('limits', batch, { partition });
  const countsWithin = async (maxBytes, partitionMaxBytes) => {
    const partitions = range(0, 3).map((partition) => ({ partition, fetchOffset: 0, partitionMaxBytes }));
    const request = { maxWaitMs: 0, minBytes: 1, maxBytes, topics: [{ topic: 'limits', partitions }] };
    const { responses } = await client.connection.send(Fetch, 12, request);
    return responses[0].partitions.map(({ records }) => records.length / batch.length);
  };
  expect(await countsWithin(MIB, MIB)).toEqual([0, 3, 3]);
  expect(await countsWithin(MIB, 2 * batch.length)).toEqual([0, 2, 2]);
  expect(await countsWithin(MIB, 2 * batch.length - 1)).toEqual([0, 1, 1]);
  expect(await countsWithin(4 * batch.length, MIB)).toEqual([0, 3, 1]);
  for (const tiny of [0, 1]) {
    expect(await countsWithin(tiny, MIB)).toEqual([0, 1, 0]);
    expect(await countsWithin(MIB, tiny)).toEqual([0, 1, 0]);
  }
});

test.each(['stays', 'is-deleted'])('a stalled reader gets all of fetch.max.bytes while the topic %s', async (topic) => {
  await client.createTopic(topic, { 'file.delete.delay.ms': 0 });
  const values = range(0, 24).map(() => randomBytes(MIB - KIB));
  await Promise.all(values.map((value) => client.produce(topic, batchOf([value]), { acks: 1 })));

  const socket = await rawSocket(broker);
  socket.write(frameOf(Fetch, 12, fetchRequest(topic)));
  await eventually(() => expect(socket.read(0) ?? socket.readableLength).toBeGreaterThan(0));
  if (topic === 'is-deleted') {
    await client.deleteTopic(topic);
    await client.createTopic(topic);
    await client.produce(topic, batchOf([randomBytes(MIB - KIB)]));
  }
  let records;
  await readFrames(
    socket,
    1,
    (frame) => (records = recordsOf(decodeResponse(Fetch, 12, frame).response.responses[0].partitions[0])),
  );
  expect(records.map(({ value }, index) => value.equals(values[index]))).toEqual(Array(20).fill(true));
});

test('a reader that hangs up in the middle of a large answer harms nobody', async () => {
  await client.createTopic('abandoned');
  await Promise.all(
    range(0, 16).map(() => client.produce('abandoned', batchOf([Buffer.alloc(MIB - KIB)]), { acks: 1 })),
  );
  for (let count = 0; count < 10; count++) {
    const socket = await rawSocket(broker);
    socket.write(frameOf(Fetch, 12, fetchRequest('abandoned')));
    await new Promise((resolve) => socket.once('data', resolve).resume());
    socket.resetAndDestroy();
  }
  expect(await client.consume('abandoned')).toHaveLength(16);
  expect(broker.log).not.toMatch(/error/i);
});
