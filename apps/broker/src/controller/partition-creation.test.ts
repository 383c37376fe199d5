import { ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { decidePartitionCreation } from './partition-creation.ts';
import { TestCluster } from './testing/cluster.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

const on = (...replicas) => replicas.map((brokerIds) => ({ brokerIds }));

function grow(cluster, ...growths) {
  const filled = growths.map((growth) => ({ name: 'orders', count: 3, assignments: null, ...growth }));
  return cluster.commit(decidePartitionCreation(cluster.image, filled, cluster.config));
}

test("added partitions have the topic's replication factor, on the brokers asked for or on the next in turn", () => {
  const cluster = new TestCluster({ brokerIds: [1, 2, 3] });
  cluster.create({ numPartitions: 1, replicationFactor: 2 });
  expect(grow(cluster, { count: 3 })).toEqual([undefined]);
  expect(grow(cluster, { count: 4, assignments: on([3, 2]) })).toEqual([undefined]);
  expect(cluster.replicasOf('orders').join(' ')).toBe('1,2 2,3 3,1 3,2');
});

test.each([
  [[{ name: 'other' }], 'UnknownTopicOrPartition'],
  [[{ name: OFFSETS_TOPIC }], 'InvalidRequest'],
  [[{ count: 3 }, { count: 4 }], 'InvalidRequest'],
  [[{ count: 2 }], 'InvalidPartitions'],
  [[{ count: -1 }], 'InvalidPartitions'],
  [[{ count: 2 ** 31 - 1 }], 'PolicyViolation'],
  [[{ assignments: [] }], 'InvalidReplicaAssignment'],
  [[{ assignments: on([1], [1]) }], 'InvalidReplicaAssignment'],
  [[{ assignments: on([1, 2]) }], 'InvalidReplicaAssignment'],
  [[{ assignments: on([9]) }], 'InvalidReplicaAssignment'],
])('%j is refused with %s', (growths, code) => {
  const cluster = new TestCluster({ brokerIds: [1, 2] });
  cluster.createAsBroker({ name: OFFSETS_TOPIC });
  cluster.create({ numPartitions: 2, replicationFactor: 1 });
  expect(grow(cluster, ...growths)).toMatchObject(growths.map(() => ({ errorCode: ErrorCode[code] })));
  expect(cluster.image.partitionCount).toBe(3);
});

test('a topic grows by at most 10,000 partitions at a time, up to 100,000', () => {
  const cluster = new TestCluster();
  cluster.create({ numPartitions: 10_000 });
  const refused = (words) => [{ errorCode: ErrorCode.PolicyViolation, errorMessage: expect.stringContaining(words) }];
  expect(grow(cluster, { count: 20_001 })).toEqual(refused('One request'));
  for (let count = 20_000; count <= 100_000; count += 10_000) expect(grow(cluster, { count })).toEqual([undefined]);
  expect(grow(cluster, { count: 100_001 })).toEqual(refused('A topic'));
});
