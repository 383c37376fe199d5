import { CreateTopics, DescribeQuorum, ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { Admin, SUCCESS } from './admin.ts';
import { expectIdentical, plannedCluster, untilFormed, write } from './fixtures.ts';

const QUORUM = { topics: [{ topicName: '__cluster_metadata', partitions: [{ partitionIndex: 0 }] }] };

async function createWithDefaults(admin, name) {
  const topic = { name, numPartitions: 1, replicationFactor: -1, assignments: [], configs: [] };
  return (await admin.send(CreateTopics, 7, { topics: [topic] })).topics[0];
}

test('three blank nodes form one cluster, whose topics get three replicas', async () => {
  const cluster = await plannedCluster();
  await cluster.start();
  await untilFormed(cluster);

  const answers = await Promise.all(cluster.nodes.map((node) => new Admin(node).metadata()));
  expect(new Set(answers.map(({ clusterId }) => clusterId)).size).toBe(1);
  expect(answers[0].clusterId).toHaveLength(22);
  const admin = new Admin(cluster.node(2));
  expect(await createWithDefaults(admin, 'orders')).toMatchObject({ ...SUCCESS, replicationFactor: 3 });
  expect(await admin.partition('orders')).toMatchObject({ isrNodes: [1, 2, 3] });
});

test('a controller alone and brokers alone make a cluster, in which the brokers observe', async () => {
  const cluster = await plannedCluster({}, { roles: ['controller', 'broker', 'broker'] });
  await cluster.start();
  await untilFormed(cluster);
  const admin = new Admin(cluster.node(3));

  const [quorum] = (await admin.send(DescribeQuorum, 2, QUORUM)).topics[0].partitions;
  expect(quorum).toMatchObject({ ...SUCCESS, leaderId: 1, currentVoters: [{ replicaId: 1 }] });
  expect(new Set(quorum.observers.map(({ replicaId }) => replicaId))).toEqual(new Set([2, 3]));

  await admin.createTopic('orders', [[2, 3]]);
  await write(cluster.node(2), 'orders', ['a']);
  await expectIdentical(cluster.brokers, 'orders');
});

test('a topic waits for the brokers that its default factor needs', async () => {
  const cluster = await plannedCluster({}, { roles: ['broker,controller', 'controller'] });
  await cluster.start();
  const admin = new Admin(cluster.node(1));

  expect(await createWithDefaults(admin, 'orders')).toMatchObject({
    errorCode: ErrorCode.NotEnoughReplicas,
    errorMessage: expect.stringContaining('default.replication.factor'),
  });
  await (await cluster.addBroker()).start();
  await untilFormed(cluster);
  expect(await createWithDefaults(admin, 'orders')).toMatchObject({ ...SUCCESS, replicationFactor: 2 });
});

test('a node with the disk of another cluster is refused', async () => {
  const options = { roles: ['broker,controller'] };
  const [ours, theirs] = await Promise.all([plannedCluster({}, options), plannedCluster({}, options)]);
  const stranger = await theirs.addBroker();
  await Promise.all([ours.start(), theirs.start()]);
  await theirs.node(1).stop('SIGKILL');

  await expect(stranger.restart('SIGKILL', { 'controller.quorum.voters': ours.voters })).rejects.toThrow(/cluster/);
  expect(await new Admin(ours.node(1)).brokerIds()).toEqual([1]);
});
