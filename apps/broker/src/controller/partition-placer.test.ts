import { ErrorCode } from '@millrace/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TestCluster } from './testing/cluster.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const counts = (brokerIds, placed) => brokerIds.map((id) => placed.filter((other) => other === id).length);

test('on equal racks, each round gives every broker the same share', () => {
  const size = fc.integer({ min: 1, max: 4 });
  const property = fc.property(size, size, size, size, (rackCount, rackSize, wanted, rounds) => {
    const brokerIds = range(rackCount * rackSize);
    const cluster = new TestCluster({ brokerIds, racks: brokerIds.map((id) => `rack-${Math.floor(id / rackSize)}`) });
    const replicationFactor = Math.min(wanted, brokerIds.length);
    cluster.create({ numPartitions: rounds * brokerIds.length, replicationFactor });
    const assignment = cluster.replicasOf('orders');
    expect(
      counts(
        brokerIds,
        assignment.map(([leaderId]) => leaderId),
      ),
    ).toEqual(brokerIds.map(() => rounds));
    expect(counts(brokerIds, assignment.flat())).toEqual(brokerIds.map(() => rounds * replicationFactor));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('replicas use as many racks as they can, and one of them always runs', () => {
  const brokers = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.boolean()), { minLength: 1, maxLength: 7 });
  const property = fc.property(brokers, fc.nat(), (specs, seed) => {
    const [brokerIds, racks] = [range(specs.length), specs.map(([rack]) => rack)];
    const cluster = new TestCluster({ brokerIds, racks });
    cluster.fence(...brokerIds.filter((id) => specs[id][1] && id !== seed % specs.length));
    const replicationFactor = 1 + (seed % Math.min(4, specs.length));
    const [{ partitions }] = cluster.create({ numPartitions: 20, replicationFactor });
    for (const { replicas, leaderId } of partitions) {
      expect(new Set(replicas).size).toBe(replicationFactor);
      expect(new Set(replicas.map((id) => racks[id])).size).toBe(Math.min(replicationFactor, new Set(racks).size));
      expect(cluster.image.brokers.get(leaderId).isFenced).toBe(false);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a failed broker's partitions fall to all the others", () => {
  const cluster = new TestCluster({ brokerIds: [1, 2, 3] });
  cluster.create({ numPartitions: 3000 });
  cluster.fence(1);
  const leaderIds = cluster.image.topicsByName.get('orders').partitions.map(({ leaderId }) => leaderId);
  expect(counts([1, 2, 3], leaderIds)).toEqual([0, 1500, 1500]);
});

test('nothing is placed only on fenced brokers', () => {
  const cluster = new TestCluster({ brokerIds: [1, 2] });
  cluster.fence(2);
  const manual = cluster.create({ assignments: [{ partitionIndex: 0, brokerIds: [2] }] });
  cluster.fence(1);
  expect([...manual, ...cluster.create({})]).toMatchObject([
    { errorCode: ErrorCode.InvalidReplicaAssignment },
    { errorCode: ErrorCode.NotEnoughReplicas },
  ]);
});
