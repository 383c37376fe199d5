import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DescribeCluster, DescribeLogDirs, ErrorCode, Metadata, OPERATIONS_OMITTED } from '@millrace/protocol';
import { startBrokerProcess } from '@millrace/testing';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { expect, onTestFinished, test } from 'vitest';

async function setUp(properties) {
  const broker = await startBrokerProcess(properties);
  onTestFinished(() => broker.close());
  return { broker, connection: await broker.connect() };
}

test('DescribeCluster and Metadata agree, and the cluster keeps its id', async () => {
  const { broker, connection } = await setUp({ 'node.id': 7, 'broker.rack': 'east' });
  const cluster = await connection.send(DescribeCluster, 1, { includeClusterAuthorizedOperations: false });
  const address = { host: broker.host, port: broker.port, rack: 'east' };
  expect(cluster).toMatchObject({
    clusterId: expect.stringMatching(/^[\w-]{22}$/),
    controllerId: 7,
    brokers: [{ brokerId: 7, ...address }],
    clusterAuthorizedOperations: OPERATIONS_OMITTED,
  });

  await broker.restart();
  expect(await (await broker.connect()).send(Metadata, 12, { topics: [] })).toMatchObject({
    clusterId: cluster.clusterId,
    controllerId: 7,
    brokers: [{ nodeId: 7, ...address }],
  });
});

test('a client is told the address of the listener that it came in by', async () => {
  const { connection } = await setUp({
    listeners: 'INSIDE://127.0.0.1:0,OUTSIDE://127.0.0.1:0',
    'advertised.listeners': 'OUTSIDE://outside.invalid:2,INSIDE://inside.invalid:1',
    'listener.security.protocol.map': 'INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT',
  });
  expect((await connection.send(Metadata, 12, { topics: [] })).brokers).toMatchObject([
    { host: 'inside.invalid', port: 1 },
  ]);
});

test('the authorized operations are those that Kafka reports without ACLs', async () => {
  const { connection } = await setUp();
  const asked = { includeClusterAuthorizedOperations: true, includeTopicAuthorizedOperations: true };
  expect(await connection.send(Metadata, 10, { topics: [{ name: 'a' }], ...asked })).toMatchObject({
    clusterAuthorizedOperations: 8096,
    topics: [{ topicAuthorizedOperations: 3576 }],
  });
  expect(await connection.send(DescribeCluster, 0, asked)).toMatchObject({ clusterAuthorizedOperations: 8096 });
});

test.each([
  [2, ErrorCode.MismatchedEndpointType],
  [3, ErrorCode.UnsupportedEndpointType],
])('endpoint type %i is refused', async (endpointType, errorCode) => {
  const { connection } = await setUp();
  const request = { includeClusterAuthorizedOperations: false, endpointType };
  expect(await connection.send(DescribeCluster, 1, request)).toMatchObject({ errorCode, brokers: [] });
});

test('DescribeLogDirs gives the sizes of the partitions asked for', async () => {
  const { broker, connection } = await setUp({ 'num.partitions': 2 });
  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  await producer.send({ topic: 'a', messages: [{ partition: 1, value: 'v' }] });
  await producer.disconnect();
  const { size } = statSync(join(broker.dataDir, 'a-1', '00000000000000000000.log'));
  const [empty, filled] = [0, size].map((partitionSize, partitionIndex) => ({ partitionIndex, partitionSize }));
  const describeDirectory = async (topics) => (await connection.send(DescribeLogDirs, 4, { topics })).results[0];

  const directory = await describeDirectory(null);
  expect(directory).toMatchObject({ logDir: broker.dataDir, topics: [{ name: 'a', partitions: [empty, filled] }] });
  expect(directory.usableBytes).toBeGreaterThan(0);
  expect(directory.totalBytes).toBeGreaterThanOrEqual(directory.usableBytes);

  const some = [
    { topic: 'a', partitions: [1, 9] },
    { topic: 'other', partitions: [0] },
  ];
  expect((await describeDirectory(some)).topics).toMatchObject([{ name: 'a', partitions: [filled] }]);
  expect((await describeDirectory([])).topics).toEqual([]);
});
