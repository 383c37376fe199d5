import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AddRaftVoter, DescribeQuorum, ErrorCode, RemoveRaftVoter } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { freePortOffset } from './ports.ts';
import { overrides, Sandbox } from './sandbox.ts';
import { send } from './send.ts';

const EVENTUALLY = { timeout: 30_000 };

async function describeQuorum(port, topicName = '__cluster_metadata') {
  const request = { topics: [{ topicName, partitions: [{ partitionIndex: 0 }] }] };
  const { topics, nodes } = await send(port, DescribeQuorum, 2, request);
  return { ...topics[0].partitions[0], nodes };
}

test('SIGTERM ends a start that waits for its quorum, cleanly', async () => {
  const offset = await freePortOffset([1, 2, 3]);
  const { printed, stop } = new Sandbox().launch([
    'broker',
    ...overrides({
      listeners: 'PLAINTEXT://127.0.0.1:0',
      'controller.quorum.voters': `1@127.0.0.1:${offset + 1},2@127.0.0.1:${offset + 2}`,
      'admin.listener': `127.0.0.1:${offset + 3}`,
    }),
  ]);
  const health = async () => (await fetch(`http://127.0.0.1:${offset + 3}/health`)).json();
  await expect.poll(health, EVENTUALLY).toMatchObject({ ok: false, waitingFor: expect.stringContaining('quorum') });

  expect(await stop()).toMatchObject({ status: 0 });
  expect(await printed).toBe('');
});

test('a controller joins a lone node, is given a vote, and takes over', async () => {
  const sandbox = new Sandbox();
  const offset = await freePortOffset([1, 2]);
  const common = { 'controller.quorum.bootstrap.servers': `127.0.0.1:${offset + 1}`, 'admin.listener': '' };
  const start = (properties) => sandbox.start(['broker', ...overrides({ ...common, ...properties })]);
  const first = await start({ listeners: `PLAINTEXT://127.0.0.1:0,CONTROLLER://127.0.0.1:${offset + 1}` });
  const second = await start({
    'node.id': 2,
    'process.roles': 'controller',
    'log.dirs': 'second',
    listeners: `CONTROLLER://127.0.0.1:${offset + 2}`,
  });
  expect(second.firstLine).toBe(`Millrace controller ready on CONTROLLER://127.0.0.1:${offset + 2}`);

  const port = first.ports.PLAINTEXT;
  const voterDirectoryId = /directory.id=(.*)/.exec(
    readFileSync(join(sandbox.path, 'second/meta.properties'), 'utf8'),
  )[1];
  const { currentVoters, observers } = await describeQuorum(port);
  expect([currentVoters, observers]).toMatchObject([[{ replicaId: 1 }], [{ replicaDirectoryId: voterDirectoryId }]]);
  expect(await describeQuorum(port, 'orders')).toMatchObject({ errorCode: ErrorCode.UnknownTopicOrPartition });

  const listeners = [{ name: 'CONTROLLER', host: '127.0.0.1', port: offset + 2 }];
  const add = (changes) =>
    send(port, AddRaftVoter, 0, {
      clusterId: null,
      timeoutMs: 5000,
      voterId: 2,
      voterDirectoryId,
      listeners,
      ...changes,
    });
  expect(await add({ clusterId: 'other' })).toMatchObject({ errorCode: ErrorCode.InconsistentClusterId });
  expect(await add({ listeners: [] })).toMatchObject({ errorCode: ErrorCode.InvalidRequest });
  await expect.poll(add, EVENTUALLY).toMatchObject({ errorCode: ErrorCode.None });

  const removal = { clusterId: null, voterId: 1, voterDirectoryId: currentVoters[0].replicaDirectoryId };
  expect(await send(port, RemoveRaftVoter, 0, removal)).toMatchObject({ errorCode: ErrorCode.None });
  await expect
    .poll(() => describeQuorum(port), EVENTUALLY)
    .toMatchObject({ leaderId: 2, observers: [{ replicaId: 1 }], nodes: [{ nodeId: 2, listeners }] });
});
