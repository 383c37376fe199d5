import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import {
  Connection,
  ConnectionError,
  decodeRequest,
  decodeRequestHeader,
  encodeResponse,
  FrameAssembler,
  Heartbeat,
  Produce,
} from './index.ts';
import { hex, joined } from './testing/bytes.ts';

const beat = (generationId) => ({ groupId: 'g', generationId, memberId: 'm' });
const produce = (records) => ({
  acks: 0,
  timeoutMs: 0,
  topicData: [{ name: 't', partitionData: [{ index: 0, records }] }],
});

async function listen(onFrame) {
  const server = createServer((socket) => {
    const frames = new FrameAssembler(Infinity);
    socket.on('data', (chunk) => frames.push(chunk, (frame) => onFrame(frame, socket)));
    socket.on('error', () => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { server, address: { host: '127.0.0.1', port: server.address().port, clientId: 'test' } };
}

async function connectTo(onFrame, options = {}) {
  const { address } = await listen(onFrame);
  const connection = await Connection.open({ ...address, ...options });
  onTestFinished(() => connection.close());
  return connection;
}

/** Answers a Heartbeat with its generation as the throttle time. */
function echo(frame) {
  const { apiVersion, correlationId } = decodeRequestHeader(frame);
  const { request } = decodeRequest(Heartbeat, apiVersion, frame);
  return joined(encodeResponse(Heartbeat, apiVersion, correlationId, { throttleTimeMs: request.generationId }));
}

test('requests are sent without waiting for earlier answers', async () => {
  const generations = Array.from({ length: 100 }, (_, index) => index);
  const answers = [];
  const connection = await connectTo((frame, socket) => {
    if (answers.push(echo(frame)) === generations.length) socket.write(Buffer.concat(answers));
  });

  const responses = await Promise.all(generations.map((id) => connection.send(Heartbeat, 1 + (id % 4), beat(id))));

  expect(responses.map(({ throttleTimeMs }) => throttleTimeMs)).toEqual(generations);
});

test('a one-way request arrives and awaits no answer', async () => {
  const records = Buffer.alloc(1_000_000, 1);
  const received = [];
  const connection = await connectTo((frame, socket) => {
    if (decodeRequestHeader(frame).apiKey === Produce.key) received.push(decodeRequest(Produce, 9, frame));
    else socket.write(echo(frame));
  });

  await connection.sendOneWay(Produce, 9, produce(records));

  expect(await connection.send(Heartbeat, 4, beat(5))).toMatchObject({ throttleTimeMs: 5 });
  expect(received.map(({ clientId }) => clientId)).toEqual(['test']);
  expect(received[0].request.topicData[0].partitionData[0].records.equals(records)).toBe(true);
});

test('a request that cannot be encoded is rejected alone', async () => {
  const connection = await connectTo((frame, socket) => socket.write(echo(frame)));

  await expect(connection.send(Heartbeat, 99, beat(1))).rejects.toThrow('version 99 is outside 0 to 4');
  await expect(connection.send(Produce, 9, produce({ length: 5 }))).rejects.toThrow('must be in a Buffer');
  expect(await connection.send(Heartbeat, 4, beat(5))).toMatchObject({ throttleTimeMs: 5 });
});

test.each([
  { cause: 'closed by the broker', answer: (socket) => socket.end(hex('0000000a 0000')) },
  { cause: 'ECONNRESET', answer: (socket) => socket.resetAndDestroy() },
  { cause: 'its size, 65, is outside 0 to 64', answer: (socket) => socket.write(hex('00000041')) },
  { cause: 'correlation id 9, not 1', answer: (socket) => socket.write(hex('00000006 00000009 0000')) },
  { cause: 'Malformed HeartbeatResponse.errorCode', answer: (socket) => socket.write(hex('00000004 00000001')) },
])('pending and later calls reject: $cause', async ({ cause, answer }) => {
  const connection = await connectTo(
    (frame, socket) => decodeRequestHeader(frame).correlationId === 2 && answer(socket),
    { maxFrameBytes: 64 },
  );
  const failure = () => connection.send(Heartbeat, 0, beat(1)).catch((error) => error);

  const errors = await Promise.all([failure(), failure()]);
  await connection.closed;
  errors.push(await failure());

  for (const error of errors) {
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.message).toContain(cause);
  }
});

test('an answer that nothing awaits ends the connection', async () => {
  const connection = await connectTo((frame, socket) => socket.write(echo(frame)));
  await connection.sendOneWay(Heartbeat, 0, beat(1));
  await connection.closed;
  await expect(connection.send(Heartbeat, 0, beat(1))).rejects.toThrow('no request awaits one');
});

test('close rejects what is unanswered or unsent', async () => {
  const connection = await connectTo(() => {});
  const calls = Promise.allSettled([
    connection.send(Heartbeat, 0, beat(1)),
    connection.sendOneWay(Produce, 9, produce(Buffer.alloc(64 * 1024 * 1024))),
  ]);

  await connection.close();

  const closed = { reason: { message: expect.stringContaining('closed by this client') } };
  expect(await calls).toMatchObject([closed, closed]);
});

test('open names the address that refused', async () => {
  const { server, address } = await listen(() => {});
  await once(server.close(), 'close');
  await expect(Connection.open(address)).rejects.toThrow(
    `Connection to 127.0.0.1:${address.port}: connect ECONNREFUSED`,
  );
});
