import { randomBytes } from 'node:crypto';
import { ApiVersions, ErrorCode, Fetch, Metadata, Produce } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { batchOf, Client, eventually, fetchRequest, KIB, MIB, ownBroker, produceRequest, range } from './client.ts';
import { bytesUntilClosed, frameOf, rawSocket, readFrames } from './raw-socket.ts';

/** More than the kernel holds for one connection. */
const SOCKET_BUFFER_BYTES = 32 * MIB;
const LARGE = batchOf([Buffer.alloc(900 * KIB)]);

test('a connection that is silent, or stuck inside a request, is closed', async () => {
  const { broker } = await ownBroker({ 'connections.max.idle.ms': 100 });
  const [silent, stuck] = [await rawSocket(broker), await rawSocket(broker)];
  stuck.write(frameOf(Produce, 11, produceRequest('t', LARGE)).subarray(0, KIB));
  expect(await Promise.all([silent, stuck].map(bytesUntilClosed))).toEqual([0, 0]);
  await eventually(async () => expect(await broker.metric('millrace_connections')).toBe(0));
  expect(await broker.metric('millrace_request_memory_bytes')).toBe(0);
});

test.each([
  { api: Metadata, count: 2000, request: { topics: null } },
  { api: Fetch, count: 200, request: fetchRequest('t') },
])('$api.name is answered no faster than the client reads', async ({ api, count, request }) => {
  const { broker, client } = await ownBroker();
  await client.createTopic('t');
  await client.produce('t', LARGE);
  await Promise.all(range(0, 200).map((index) => client.createTopic(String(index).padEnd(240, 'x'))));

  const socket = await rawSocket(broker);
  socket.write(Buffer.concat(range(0, count).map((id) => frameOf(api, 12, request, id))));
  let answered = 0;
  await eventually(async () => {
    const before = answered;
    for (const _ of range(0, 50)) await client.connection.send(ApiVersions, 0, {});
    answered = await broker.metric(`millrace_requests_total{api="${api.name}"`);
    expect(answered).toBe(Math.max(before, 1));
    expect(before).toBeGreaterThan(0);
  });

  const ids = [];
  let answerBytes;
  await readFrames(socket, count, (frame) => {
    ids.push(frame.readInt32BE(0));
    answerBytes = frame.length;
  });
  expect(ids).toEqual(range(0, count));
  expect(count * answerBytes).toBeGreaterThan(3 * SOCKET_BUFFER_BYTES);
  expect(answered * answerBytes).toBeLessThan(SOCKET_BUFFER_BYTES);
});

test('many large requests take turns in little memory, beside unfinished small ones', async () => {
  const { broker, client } = await ownBroker({ 'queued.max.request.bytes': MIB, 'socket.request.max.bytes': MIB });
  await client.createTopic('t');
  const small = frameOf(Produce, 11, produceRequest('t', batchOf([Buffer.alloc(100 * KIB)])));
  for (const _ of range(0, 8)) (await rawSocket(broker)).write(small.subarray(0, KIB));
  await eventually(async () => expect(await broker.metric('millrace_request_memory_bytes')).toBe(MIB));

  const producers = await Promise.all(range(0, 8).map(() => Client.of(broker)));
  const answers = await Promise.all([...producers, ...producers].map((each) => each.produce('t', LARGE)));
  expect(answers.map(({ errorCode }) => errorCode)).toEqual(Array(16).fill(ErrorCode.None));
});

test('a request counts against the memory limit for as long as a thread works on it', async () => {
  const { broker, client } = await ownBroker({ 'queued.max.request.bytes': MIB, 'socket.request.max.bytes': MIB });
  await client.createTopic('t');
  const slow = batchOf([randomBytes(600 * KIB), Buffer.alloc(30 * MIB)], { compression: 'gzip' });
  const quick = batchOf([Buffer.alloc(600 * KIB)]);
  const [first, second] = [await Client.of(broker), await Client.of(broker)];
  const receivedBytes = await broker.metric('millrace_received_bytes_total');
  const answer = first.produce('t', slow);
  await eventually(async () =>
    expect(await broker.metric('millrace_received_bytes_total')).toBeGreaterThan(receivedBytes),
  );
  expect((await second.produce('t', quick)).baseOffset).toBe(2);
  expect((await answer).baseOffset).toBe(0);
});
