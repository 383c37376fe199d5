import { ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { Client, eventually, KIB, range } from '../broker/client.ts';
import { Admin } from './admin.ts';
import { batchesOnDisk, expectIdentical, expectValues, sharedCluster, write } from './fixtures.ts';

const VALUES = range(0, 8).map((number) => String(number).repeat(4 * KIB));

// A fetch takes one batch, so a throttle lets just that one through.
const cluster = await sharedCluster(
  { 'replica.fetch.max.bytes': KIB, 'replica.fetch.wait.max.ms': 20 },
  { roles: ['broker,controller', 'broker'] },
);
const [first, second] = cluster.nodes;
const admin = new Admin(second);

async function filledTopic(name, replicas) {
  await admin.createTopic(name, [replicas]);
  for (const value of VALUES) await write(cluster.node(replicas[0]), name, [value]);
}

async function throttle(topic, side) {
  await admin.configure('topic', topic, `${side}.replication.throttled.replicas`, '*');
  await admin.configure('broker', '', `${side}.replication.throttled.rate`, '1');
  return () => admin.configure('broker', '', `${side}.replication.throttled.rate`, null);
}

/** Another topic is moved meanwhile, so the throttled one has had the time that it would need. */
async function expectHeldBack(topic) {
  await eventually(() => expect(batchesOnDisk(second, topic)).not.toEqual([]));
  await filledTopic(`${topic}-free`, [1]);
  await admin.reassign(`${topic}-free`, [1, 2]);
  await admin.until(`${topic}-free`, { isrNodes: [1, 2] });
  expect(batchesOnDisk(second, topic)).toHaveLength(1);
  expect(await admin.reassignment(topic)).toMatchObject({ addingReplicas: [2], removingReplicas: [1] });
}

test.each(['leader', 'follower'])('a move that is throttled at the %s ends when the rate is lifted', async (side) => {
  await filledTopic(side, [1]);
  const lift = await throttle(side, side);
  await admin.reassign(side, [2]);
  await expectHeldBack(side);

  await lift();
  await admin.until(side, { leaderId: 2, replicaNodes: [2] });
  expect(await admin.reassignment(side)).toBeUndefined();
  await expectValues(second, side, VALUES);
});

test('a cancelled move leaves the partition where it was, and can be made again', async () => {
  await filledTopic('cancelled', [1]);
  const lift = await throttle('cancelled', 'leader');
  await admin.reassign('cancelled', [2]);
  await expectHeldBack('cancelled');

  await admin.reassign('cancelled', null);
  expect(await admin.partition('cancelled')).toMatchObject({ leaderId: 1, replicaNodes: [1] });
  await eventually(() => expect(batchesOnDisk(second, 'cancelled')).toEqual([]));

  await lift();
  await admin.reassign('cancelled', [1, 2]);
  await expectIdentical([first, second], 'cancelled');
});

test('a new broker takes the place of a leader, which is drained', async () => {
  await filledTopic('drained', [2, 1]);
  const third = await cluster.addBroker();
  await third.start();

  await admin.reassign('drained', [3, 1]);
  await admin.until('drained', { leaderId: 3, replicaNodes: [3, 1], isrNodes: [1, 3] });
  await write(third, 'drained', ['after']);
  await expectValues(third, 'drained', [...VALUES, 'after']);
  await expectIdentical([first, third], 'drained');
  await eventually(() => expect(batchesOnDisk(second, 'drained')).toEqual([]));
  expect(await (await Client.of(second)).fetch('drained')).toMatchObject({ errorCode: ErrorCode.NotLeaderOrFollower });
});
