import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { CreateTopics, Metadata } from '@millrace/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { freePortOffset } from './ports.ts';
import { Sandbox } from './sandbox.ts';
import { send } from './send.ts';

const freeOffset = () =>
  freePortOffset([0, 100, 200, 300].flatMap((shift) => [9092, 9093, 9404].map((port) => port + shift)));
const dev = (brokers, offset) => ['dev', '--brokers', String(brokers), '--port-offset', String(offset)];
const metadataAt = (port) => send(port, Metadata, 12, { topics: null });

async function createTopic(port, name) {
  const topics = [{ name, numPartitions: 1, replicationFactor: -1, assignments: [], configs: [] }];
  return (await send(port, CreateTopics, 7, { topics, timeoutMs: 10_000, validateOnly: false })).topics[0];
}

test('--brokers runs a cluster, which comes back on other ports', async () => {
  const sandbox = new Sandbox();
  const offset = await freeOffset();
  const first = await sandbox.start(dev(4, offset));
  const urls = [9092, 9192, 9292, 9392].map((port) => `PLAINTEXT://127.0.0.1:${port + offset}`);
  expect(first.firstLine).toContain(`Millrace cluster of 4 brokers ready on ${urls.join()}, health`);
  expect(await createTopic(9392 + offset, 'orders')).toMatchObject({ errorCode: 0, replicationFactor: 3 });
  const { clusterId } = await metadataAt(9092 + offset);
  expect(await first.stop()).toMatchObject({ status: 0 });
  expect(readdirSync(join(sandbox.path, '.millrace'))).toEqual(['broker', 'broker-2', 'broker-3', 'broker-4']);

  const moved = await freeOffset();
  await sandbox.start(dev(4, moved));
  expect(await metadataAt(9192 + moved)).toMatchObject({ clusterId, topics: [{ name: 'orders' }] });
});

test("a lone broker's data grows into a cluster, and does not shrink", async () => {
  const sandbox = new Sandbox();
  const offset = await freeOffset();
  const lone = await sandbox.start(dev(1, offset));
  await createTopic(9092 + offset, 'old');
  await lone.stop();

  const cluster = await sandbox.start(dev(3, offset));
  expect(await metadataAt(9292 + offset)).toMatchObject({ topics: [{ name: 'old' }] });
  expect(await createTopic(9292 + offset, 'new')).toMatchObject({ errorCode: 0, replicationFactor: 3 });
  await cluster.stop();

  expect(await (await sandbox.run(dev(2, offset))).stop()).toEqual({
    status: 1,
    stderr: '.millrace holds a cluster of 3. Use --brokers 3, or another --data-dir.\n',
  });
});

test('a node that cannot start calls off the others', async () => {
  const offset = await freeOffset();
  const squatter = createServer((socket) => socket.destroy()).listen(9193 + offset, '127.0.0.1');
  onTestFinished(() => void squatter.close());
  await once(squatter, 'listening');

  const { status, stderr } = await (await new Sandbox().run(dev(3, offset))).stop();
  expect([status, stderr]).toEqual([1, expect.stringContaining(`port ${9193 + offset} is in use`)]);
});
