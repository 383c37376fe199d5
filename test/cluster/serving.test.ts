import { CreatePartitions, DeleteRecords, DeleteTopics, DescribeConfigs, ErrorCode, Produce } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { batchOf, Client, eventually, produceRequest, recordsOf, valuesOf } from '../broker/client.ts';
import { Admin, SUCCESS } from './admin.ts';
import { expectIdentical, expectValues, sharedCluster, write } from './fixtures.ts';

const cluster = await sharedCluster({ 'replica.lag.time.max.ms': 750 }, { hasProxies: true });
const [first, second, third] = cluster.nodes;
const admin = new Admin(first);

test.each([1, 2, 3])('what is asked of broker %i shows in its next answer', async (nodeId) => {
  const through = new Admin(cluster.node(nodeId));
  const name = `through-${nodeId}`;
  await through.createTopic(name, [[1, 2, 3]]);
  expect(await through.partitions(name)).toMatchObject([{ leaderId: 1, isrNodes: [1, 2, 3] }]);

  const growth = { topics: [{ name, count: 2, assignments: null }], timeoutMs: 30_000, validateOnly: false };
  await through.send(CreatePartitions, 3, growth);
  expect(await through.partitions(name)).toHaveLength(2);

  await through.configure('topic', name, 'retention.ms', '12345678');
  const resources = [{ resourceType: 2, resourceName: name, configurationKeys: ['retention.ms'] }];
  const { results } = await through.send(DescribeConfigs, 4, { resources });
  expect(results).toMatchObject([{ configs: [{ value: '12345678' }] }]);

  await through.send(DeleteTopics, 5, { topicNames: [name], timeoutMs: 30_000 });
  expect((await through.metadata(name)).topics).toMatchObject([{ errorCode: ErrorCode.UnknownTopicOrPartition }]);
});

test('DeleteRecords is answered once the followers have deleted too', async () => {
  await admin.createTopic('trimmed', [[1, 2, 3]]);
  for (const value of ['a', 'b', 'c']) await write(first, 'trimmed', [value]);

  const topics = [{ name: 'trimmed', partitions: [{ partitionIndex: 0, offset: 2 }] }];
  const response = await admin.send(DeleteRecords, 2, { topics, timeoutMs: 30_000 });
  expect(response.topics).toMatchObject([{ partitions: [{ ...SUCCESS, lowWatermark: 2 }] }]);
  for (const follower of [second, third]) {
    const client = await Client.of(follower);
    expect(await client.fetch('trimmed', { fetchOffset: 1 })).toMatchObject({
      errorCode: ErrorCode.NotLeaderOrFollower,
    });
    expect(await client.fetch('trimmed', { fetchOffset: 2 })).toMatchObject({ ...SUCCESS, logStartOffset: 2 });
  }
});

test('a consumer is sent to the follower in its rack, and reads there', async () => {
  await admin.createTopic('near', [[1, 2, 3]]);
  await write(first, 'near', ['a', 'b']);
  const [leader, follower] = await Promise.all([Client.of(first), Client.of(third)]);

  const redirect = await leader.fetch('near', { rackId: 'rack-3' });
  expect(redirect).toMatchObject({ ...SUCCESS, preferredReadReplica: 3 });
  expect(recordsOf(redirect)).toEqual([]);
  const fetched = await follower.fetch('near', { rackId: 'rack-3', maxWaitMs: 30_000 });
  expect(valuesOf(recordsOf(fetched))).toEqual(['a', 'b']);
  for (const rackId of ['rack-1', 'elsewhere']) {
    expect(await leader.fetch('near', { rackId })).toMatchObject({ preferredReadReplica: -1, highWatermark: 2 });
  }
});

test("a producer's second batch cannot overtake a first that was refused", async () => {
  const client = await Client.of(first);
  const [earlier, later] = ['a', 'b'].map((value, baseSequence) =>
    batchOf([value], { producerId: 7, producerEpoch: 0, baseSequence }),
  );
  expect(await client.produce('late', earlier)).toMatchObject({ errorCode: ErrorCode.UnknownTopicOrPartition });
  await admin.createTopic('late', [[1, 2, 3]]);
  expect(await client.produce('late', later)).toMatchObject({ errorCode: ErrorCode.NotLeaderOrFollower });

  const retries = await Promise.all([earlier, later].map((batch) => client.produce('late', batch)));
  expect(retries).toMatchObject([0, 1].map((baseOffset) => ({ ...SUCCESS, baseOffset })));
  await expectValues(first, 'late', ['a', 'b']);
});

test('the batch behind a refused one is told to come again too, and is not called out of order', async () => {
  const client = await Client.of(first);
  const batch = (baseSequence) => batchOf([String(baseSequence)], { producerId: 7, producerEpoch: 0, baseSequence });
  const codeOf = async (sequence) => (await client.produce('handed-over', batch(sequence))).errorCode;
  const leadBy = async (replicas) => {
    await admin.reassign('handed-over', replicas);
    await admin.elect('handed-over', 'preferred', [0]);
  };
  await admin.createTopic('handed-over', [[1, 2, 3]]);
  expect(await codeOf(0)).toBe(ErrorCode.None);
  await leadBy([2, 1, 3]);
  expect(await codeOf(1)).toBe(ErrorCode.NotLeaderOrFollower);
  await leadBy([1, 2, 3]);

  expect(await codeOf(2)).toBe(ErrorCode.NotLeaderOrFollower);
  expect([await codeOf(1), await codeOf(2)]).toEqual([ErrorCode.None, ErrorCode.None]);
  expect(await codeOf(9)).toBe(ErrorCode.OutOfOrderSequenceNumber);
});

test('a follower that lags leaves the ISR, holds acks=all up where it is needed, and comes back', async () => {
  // Neither leads the quorum, so the cut leaves their sessions with the controller alone.
  const controller = await eventually(() => cluster.quorumLeader());
  const [leader, laggard] = cluster.others(controller);
  const replicas = [leader, laggard, controller].map(({ nodeId }) => nodeId);
  const isrNodes = [1, 2, 3].filter((nodeId) => nodeId !== laggard.nodeId);
  const through = new Admin(leader);
  await through.createTopic('lenient', [replicas]);
  await through.createTopic('strict', [replicas], { 'min.insync.replicas': 3 });
  await write(leader, 'strict', ['before']);
  const client = await Client.of(leader);

  cluster.isolate(laggard, 'silent', [leader]);
  const unconfirmed = client.connection.send(Produce, 11, produceRequest('strict', batchOf(['unconfirmed'])));
  await write(leader, 'lenient', ['without the laggard']);
  expect(await through.partition('lenient')).toMatchObject({ isrNodes });
  expect((await unconfirmed).responses).toMatchObject([
    { partitionResponses: [{ errorCode: ErrorCode.NotEnoughReplicasAfterAppend }] },
  ]);
  expect(await client.produce('strict', batchOf(['refused']))).toMatchObject({
    errorCode: ErrorCode.NotEnoughReplicas,
  });
  await write(leader, 'strict', ['leader only'], 1);
  expect(valuesOf(await client.consume('strict'))).toEqual(['before']);
  expect(await through.brokerIds()).toEqual([1, 2, 3]);

  cluster.links.heal();
  for (const topic of ['lenient', 'strict']) {
    await through.until(topic, { isrNodes: [1, 2, 3] });
    await expectIdentical(cluster.nodes, topic);
  }
  await write(leader, 'strict', ['after']);
  await expectValues(leader, 'strict', ['before', 'unconfirmed', 'leader only', 'after']);
});
