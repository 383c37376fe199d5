import { ErrorCode, Produce } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { batchOf, eventually, KIB, MIB, ownBroker, produceRequest } from './client.ts';
import { bytesUntilClosed, frameOf, rawSocket } from './raw-socket.ts';

test('a client that sends half of a large request loses its memory to one that waits', async () => {
  const { broker, client } = await ownBroker({ 'queued.max.request.bytes': MIB, 'socket.request.max.bytes': MIB });
  await client.createTopic('t');
  const large = batchOf([Buffer.alloc(900 * KIB)]);
  const stuck = await rawSocket(broker);
  stuck.write(frameOf(Produce, 11, produceRequest('t', large)).subarray(0, 450 * KIB));
  await eventually(async () => expect(await broker.metric('millrace_request_memory_bytes')).toBe(MIB));

  expect((await client.produce('t', batchOf(['small']))).errorCode).toBe(ErrorCode.None);
  expect((await client.produce('t', large)).errorCode).toBe(ErrorCode.None);
  expect(await bytesUntilClosed(stuck)).toBe(0);
  expect(broker.log).toContain('holds memory that others wait for');
});
