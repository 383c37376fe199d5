import {
  AlterPartitionReassignments,
  CreateTopics,
  ElectLeaders,
  ErrorCode,
  ListPartitionReassignments,
  Metadata,
  UnregisterBroker,
} from '@millrace/protocol';
import { BrokerProcess } from '@millrace/testing';
import { expect, onTestFinished, test } from 'vitest';
import { freePortOffset } from '../platform/ports.ts';

const NODE_IDS = [1, 2, 3];
const PATIENCE = { timeout: 30_000 };

async function startCluster() {
  const offset = await freePortOffset(NODE_IDS);
  const voters = NODE_IDS.map((id) => `${id}@127.0.0.1:${offset + id}`).join();
  const brokers = NODE_IDS.map((id) => new BrokerProcess({ 'node.id': id, 'controller.quorum.voters': voters }, {}));
  for (const broker of brokers) onTestFinished(() => broker.close());
  await Promise.all(brokers.map((broker) => broker.start()));
  return brokers;
}

async function partitionOf(connection, name) {
  const { topics } = await connection.send(Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false });
  return topics[0].partitions[0];
}

test('any broker creates a topic, and shows it at once', async () => {
  for (const [index, broker] of (await startCluster()).entries()) {
    const connection = await broker.connect();
    const topics = [{ name: `topic-${index}`, numPartitions: 1, replicationFactor: -1, assignments: [], configs: [] }];
    await connection.send(CreateTopics, 7, { topics, timeoutMs: 0 });
    expect((await partitionOf(connection, `topic-${index}`)).replicaNodes.toSorted((a, b) => a - b)).toEqual(NODE_IDS);
  }
});

test('a broker is drained, stopped and unregistered', async () => {
  const [one, , three] = await startCluster();
  const connection = await one.connect();
  const assignments = [{ partitionIndex: 0, brokerIds: [3, 1] }];
  const topics = [{ name: 'orders', numPartitions: -1, replicationFactor: -1, assignments, configs: [] }];
  await connection.send(CreateTopics, 7, { topics, timeoutMs: 0 });
  const moveTo = async (replicas) => {
    const request = { topics: [{ name: 'orders', partitions: [{ partitionIndex: 0, replicas }] }] };
    await connection.send(AlterPartitionReassignments, 0, request);
    await expect
      .poll(() => connection.send(ListPartitionReassignments, 0, {}), PATIENCE)
      .toMatchObject({ errorCode: 0, topics: [] });
  };

  await moveTo([2, 1]);
  expect(await partitionOf(connection, 'orders')).toMatchObject({ replicaNodes: [2, 1], leaderId: 2 });
  await moveTo([1, 2]);
  expect(await connection.send(ElectLeaders, 2, { topicPartitions: null })).toMatchObject({
    replicaElectionResults: [{ topic: 'orders', partitionResult: [{ partitionId: 0, errorCode: ErrorCode.None }] }],
  });
  expect(await partitionOf(connection, 'orders')).toMatchObject({ leaderId: 1 });

  await three.stop();
  await expect
    .poll(() => connection.send(UnregisterBroker, 0, { brokerId: 3 }), PATIENCE)
    .toMatchObject({ errorCode: ErrorCode.None });
  expect((await connection.send(Metadata, 12, { topics: [] })).brokers).toHaveLength(2);
});
