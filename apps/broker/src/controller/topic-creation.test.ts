import { ErrorCode } from '@millrace/protocol';
import { describe, expect, test } from 'vitest';
import { TestCluster } from './testing/cluster.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

const codes = (results) => results.map((result) => result.errorCode ?? ErrorCode.None);
const assigned = (...pairs) => ({
  assignments: pairs.map(([partitionIndex, brokerIds]) => ({ partitionIndex, brokerIds })),
});
const configured = (object) => ({ overrides: new Map(Object.entries(object)) });

describe('placement', () => {
  test.each([
    [[1], {}, 1],
    [[1, 2], {}, 2],
    [[1, 2, 3, 4], {}, 3],
    [[1, 2, 3, 4], { 'default.replication.factor': '4' }, 4],
  ])('brokers %j with %j give %i replicas by default', (brokerIds, properties, factor) => {
    const cluster = new TestCluster({ brokerIds, properties: { 'num.partitions': '2', ...properties } });
    cluster.create({});
    expect(cluster.replicasOf('orders').map(({ length }) => length)).toEqual([factor, factor]);
  });

  test('leaders go round the brokers, within a change and from one to the next', () => {
    const cluster = new TestCluster({ brokerIds: [7, 3, 5] });
    cluster.create({ name: 'a', replicationFactor: 2 }, { name: 'b', replicationFactor: 2 });
    cluster.create({ name: 'c', numPartitions: 2, replicationFactor: 2 });
    expect(['a', 'b', 'c'].flatMap((name) => cluster.replicasOf(name)).join(' ')).toBe('3,5 5,7 7,3 3,7');
  });

  test('a manual assignment is kept, in whatever order it comes', () => {
    const cluster = new TestCluster({ brokerIds: [1, 2] });
    const [created] = cluster.create({ ...assigned([1, [1, 2]], [0, [2, 1]]), ...configured({ 'retention.ms': '5' }) });
    expect(cluster.image.topicsById.get(created.id)).toEqual(created);
    expect(created.partitions).toMatchObject([
      { index: 0, replicas: [2, 1], isr: [2, 1], leaderId: 2, leaderEpoch: 0 },
      { index: 1, replicas: [1, 2], isr: [1, 2], leaderId: 1, leaderEpoch: 0 },
    ]);
  });

  test('a request makes at most 10,000 partitions', () => {
    const topics = [6000, 4001, 4000].map((numPartitions) => ({ name: `t${numPartitions}`, numPartitions }));
    expect(codes(new TestCluster().create(...topics))).toEqual([0, ErrorCode.PolicyViolation, 0]);
  });

  test('max.partitions counts the earlier topics of the request, but not the refused ones', () => {
    const cluster = new TestCluster({ properties: { 'max.partitions': '5' } });
    const results = cluster.create(
      { name: 'a', numPartitions: 3 },
      { name: 'b', numPartitions: 3 },
      { name: 'c', numPartitions: 2 },
      { name: 'd', ...assigned([0, [1]]) },
    );
    expect(codes(results)).toEqual([0, ErrorCode.PolicyViolation, 0, ErrorCode.PolicyViolation]);
    expect(cluster.image.partitionCount).toBe(5);
  });
});

test.each([
  [{ name: '' }, 'InvalidTopicException', 'empty'],
  [{ name: '..' }, 'InvalidTopicException', 'folder'],
  [{ name: 'a/b' }, 'InvalidTopicException', 'ASCII'],
  [{ name: 'a\n' }, 'InvalidTopicException', 'ASCII'],
  [{ name: 'x'.repeat(250) }, 'InvalidTopicException', '249'],
  [{ name: '__cluster_metadata' }, 'InvalidRequest', 'reserved'],
  [{ name: OFFSETS_TOPIC }, 'InvalidRequest', 'reserved'],
  [{ name: '__consumer.offsets' }, 'InvalidRequest', 'reserved'],
  [{ numPartitions: 0 }, 'InvalidPartitions', 'at least 1'],
  [{ numPartitions: -2 }, 'InvalidPartitions', 'at least 1'],
  [{ numPartitions: 2 ** 31 - 1 }, 'PolicyViolation', 'max.partitions'],
  [{ replicationFactor: 0 }, 'InvalidReplicationFactor', 'at least 1'],
  [{ replicationFactor: 3 }, 'InvalidReplicationFactor', 'Ask for at most 2'],
  [{ ...assigned([0, [1]]), numPartitions: 1 }, 'InvalidRequest', 'must be -1'],
  [{ ...assigned([0, [1]]), replicationFactor: 1 }, 'InvalidRequest', 'must be -1'],
  [assigned([1, [1]]), 'InvalidReplicaAssignment', 'from 0 to 0'],
  [assigned([0, [1]], [0, [2]]), 'InvalidReplicaAssignment', 'from 0 to 1'],
  [assigned([0, []]), 'InvalidReplicaAssignment', 'without replicas'],
  [assigned([0, [9]]), 'InvalidReplicaAssignment', 'broker 9'],
  [assigned([0, [1, 1]]), 'InvalidReplicaAssignment', 'twice'],
  [assigned([0, [1]], [1, [1, 2]]), 'InvalidReplicaAssignment', 'the others have 1'],
  [configured({ 'retention.ms': null }), 'InvalidConfig', 'null'],
  [configured({ 'retention.ms': 'soon' }), 'InvalidConfig', 'whole number'],
  [configured({ 'retension.ms': '1' }), 'InvalidConfig', 'retention.ms'],
  [configured({ 'retention.ms': '1'.padEnd(30_000) }), 'InvalidConfig', 'longer than'],
  [configured({ ['k'.repeat(32_767)]: null }), 'InvalidConfig', 'longer than'],
])('bad topic %# is refused, and leaves nothing behind', (topic, code, words) => {
  const cluster = new TestCluster({ brokerIds: [1, 2] });
  expect(cluster.create(topic)).toEqual([{ errorCode: ErrorCode[code], errorMessage: expect.stringContaining(words) }]);
  expect(cluster.image.topicsById.size).toBe(0);
});

test('a name is taken once, and so are those that differ only in dots and underscores', () => {
  const cluster = new TestCluster();
  const { InvalidTopicException: collides, TopicAlreadyExists: exists } = ErrorCode;
  expect(codes(cluster.create({ name: 'a.b' }, { name: 'a_b' }))).toEqual([0, collides]);
  expect(codes(cluster.create({ name: 'a_b' }, { name: 'a.b' }, { name: 'a-b' }))).toEqual([collides, exists, 0]);
  cluster.apply([{ kind: 'topic-removed', topicId: cluster.image.topicsByName.get('a.b').id }]);
  expect(codes(cluster.create({ name: 'a_b' }))).toEqual([0]);
});

test('a topic that a request names twice is not created, but the others are', () => {
  const cluster = new TestCluster();
  const results = cluster.create({ name: 'a' }, { name: 'b' }, { name: 'a' });
  expect(codes(results)).toEqual([ErrorCode.InvalidRequest, 0, ErrorCode.InvalidRequest]);
  expect([...cluster.image.topicsByName.keys()]).toEqual(['b']);
});

test('the broker may take a reserved name', () => {
  const cluster = new TestCluster();
  cluster.createAsBroker({ name: OFFSETS_TOPIC });
  expect(codes(cluster.create({ name: OFFSETS_TOPIC }))).toEqual([ErrorCode.TopicAlreadyExists]);
});
