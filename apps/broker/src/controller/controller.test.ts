import { StorageError } from '@millrace/log';
import {
  CreateTopics,
  DeleteTopics,
  ElectLeaders,
  ErrorCode,
  IncrementalAlterConfigs,
  ListPartitionReassignments,
  AlterPartitionReassignments,
  Metadata,
} from '@millrace/protocol';
import { describe, expect, test, vi } from 'vitest';
import { coordinatorLocator } from '../groups/find-coordinator.ts';
import { AllocateProducerIds, AlterIsr, CreateOffsetsTopic, Envelope } from './control-messages.ts';
import { MAX_WAITING_CLIENT_OPERATIONS } from './operation-queue.ts';
import { decideProducerIdBlock } from './producer-id-block.ts';
import { ProducerIds } from './producer-ids.ts';
import { ControlNode, ControlWorld } from './testing/control-world.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

const creation = (topic) => ({
  topics: [{ name: 'orders', numPartitions: 3, replicationFactor: -1, assignments: [], configs: [], ...topic }],
  timeoutMs: 0,
});
const create = async (node, topic) => (await node.ask(CreateTopics, 7, creation(topic))).topics[0];
const partitionsOf = (node, name = 'orders') => node.feed.image.topicsByName.get(name)?.partitions;
const metric = (node, name) => node.controller.metrics().find((family) => family.name === name).samples[0].value;

/** Gives a list, which stays empty until the promise has settled. */
function watch(promise) {
  const seen = [];
  void promise.then((value) => seen.push(value));
  return seen;
}

/** As the leader does once every replica has caught up. */
async function syncAll(world, name) {
  const { image } = world.nodes.get('node-1').feed;
  const member = (brokerId) => ({ brokerId, brokerEpoch: image.brokers.get(brokerId).brokerEpoch });
  for (const partition of [...image.topicsByName.get(name).partitions]) {
    const request = {
      ...member(partition.leaderId),
      partitions: [{ ...partition, isr: partition.replicas.map(member) }],
    };
    await world.nodes.get(`node-${partition.leaderId}`).client.call(AlterIsr, request, { timeoutMs: 1000 });
  }
  await world.advanceMs(0);
}

describe('operations', () => {
  test('each sees the one before it, and one that throws fails alone', async () => {
    const [, { controller }] = await ControlWorld.start(1);
    const first = controller.change(decideProducerIdBlock);
    const broken = controller.change(() => {
      throw new Error('broken');
    });
    const second = controller.change(decideProducerIdBlock);
    await expect(broken).rejects.toThrow('broken');
    expect(await Promise.all([first, second])).toMatchObject([{ firstId: 0 }, { firstId: 1000 }]);
  });

  test('fencing and ISR changes pass the clients that wait, of which only so many may', async () => {
    const [world, one, two, three] = await ControlWorld.start(3);
    await create(one, { numPartitions: 1 });
    world.log.beforeCommit = () => new Promise((resolve) => world.clock.after(100, resolve));
    void one.controller.change(decideProducerIdBlock);
    await world.advanceMs(0);
    const look = () => one.controller.change(() => ({ records: [], result: partitionsOf(one)[0].isr }));
    const waiting = Promise.all(Array.from({ length: MAX_WAITING_CLIENT_OPERATIONS }, look));
    expect(await look()).toMatchObject({ errorCode: ErrorCode.RequestTimedOut });

    const member = (brokerId) => ({ brokerId, brokerEpoch: one.feed.image.brokers.get(brokerId).brokerEpoch });
    const partitions = [{ ...partitionsOf(one)[0], isr: [1, 3].map(member) }];
    void two.client.call(AlterIsr, { ...member(1), partitions }, { timeoutMs: 1000 });
    await world.advanceMs(0);
    three.kill();
    await world.advanceMs(400);
    expect(new Set((await waiting).map(String))).toEqual(new Set(['1']));
    expect(await look()).toEqual([1]);
  });

  test('a node that does not lead refuses, and one that is deposed midway does not know', async () => {
    const [world, one, two] = await ControlWorld.start(2);
    expect(await two.controller.change(decideProducerIdBlock)).toMatchObject({ errorCode: ErrorCode.NotController });
    world.log.beforeCommit = () => world.log.elect(2);
    const outcomes = await Promise.all([1, 2].map(() => one.controller.change(decideProducerIdBlock)));
    expect(outcomes).toMatchObject([{ errorCode: ErrorCode.RequestTimedOut }, { errorCode: ErrorCode.NotController }]);
    expect([one, two].map((node) => metric(node, 'millrace_controller_active'))).toEqual([0, 1]);
  });

  test('an append that fails and yet commits is seen by the next operation', async () => {
    const [world, { controller }] = await ControlWorld.start(1);
    world.log.beforeCommit = (entries) => {
      world.log.beforeCommit = undefined;
      world.log.entries.push(...entries);
      throw new StorageError('The disk is full.');
    };
    expect(await controller.change(decideProducerIdBlock)).toMatchObject({ errorCode: ErrorCode.KafkaStorageError });
    expect(await controller.change(decideProducerIdBlock)).toMatchObject({ firstId: 1000 });
  });
});

describe('through another broker', () => {
  test('the answer waits until that broker shows the change', async () => {
    const [world, one, two] = await ControlWorld.start(2);
    two.log.isBehind = true;
    const answers = watch(create(two));
    await world.advanceMs(100);
    expect([partitionsOf(one).length, answers]).toEqual([3, []]);

    two.log.isBehind = false;
    world.log.deliver();
    await world.advanceMs(0);
    expect(answers).toMatchObject([{ errorCode: ErrorCode.None, numPartitions: 3, replicationFactor: 2 }]);
  });

  test('a request waits for a leader, and is tried again while it was certainly not run', async () => {
    const [world, one, two, three] = await ControlWorld.start(3);
    one.kill();
    three.closeConnections();
    await world.advanceMs(0);
    const answers = watch(create(three));
    await world.advanceMs(200);
    world.log.elect(undefined);
    await world.advanceMs(200);
    two.log.isBehind = true;
    world.log.elect(2);
    await world.advanceMs(200);
    expect(answers).toEqual([]);

    two.log.isBehind = false;
    world.log.deliver();
    await world.advanceMs(100);
    expect(answers).toMatchObject([{ errorCode: ErrorCode.None }]);
  });

  test('a request that may have been run is given up as soon as the leader changes, and not repeated', async () => {
    const [world, one, two] = await ControlWorld.start(2);
    one.state = 'silent';
    const answers = watch(create(two));
    await world.advanceMs(100);
    world.log.elect(2);
    await world.advanceMs(0);
    expect(answers).toMatchObject([{ name: 'orders', errorCode: ErrorCode.RequestTimedOut }]);
    expect(partitionsOf(two)).toBeUndefined();
  });

  test('without a controller, every item gets a retriable error', async () => {
    const [world, , two] = await ControlWorld.start(2);
    world.log.elect(undefined);
    const timedOut = { errorCode: ErrorCode.RequestTimedOut };
    const answers = Promise.all([
      two.ask(DeleteTopics, 4, { topicNames: ['a', 'b'], timeoutMs: 0 }),
      two.ask(ElectLeaders, 2, { topicPartitions: [{ topic: 'a', partitions: [0] }], timeoutMs: 0 }),
      two.ask(ListPartitionReassignments, 0, { timeoutMs: 0 }),
      two.ask(Metadata, 12, { topics: [{ name: 'a' }] }),
      new ProducerIds(two.client).next(),
    ]);
    await world.advanceMs(5000);
    expect(await answers).toMatchObject([
      { responses: [timedOut, timedOut] },
      { replicaElectionResults: [{ partitionResult: [timedOut] }] },
      { ...timedOut, topics: [] },
      { topics: [{ errorCode: ErrorCode.LeaderNotAvailable }] },
      timedOut,
    ]);
  });

  test('producer ids of different brokers never meet', async () => {
    const [, ...nodes] = await ControlWorld.start(2);
    const sources = nodes.map(({ client }) => new ProducerIds(client));
    const ids = await Promise.all(Array.from({ length: 2500 }, (_, turn) => sources[turn % 2].next()));
    expect(new Set(ids.filter(Number.isInteger)).size).toBe(2500);
  });

  test("clients cannot reach the controller's own APIs", async () => {
    const [, node] = await ControlWorld.start(1);
    await expect(node.ask(Envelope, 0, { frame: Buffer.alloc(0) })).rejects.toThrow('not supported');
    await expect(node.ask(AllocateProducerIds, 0, {})).rejects.toThrow('not supported');
  });

  test('a reassignment is listed until its new replica is in sync', async () => {
    const [world, , two] = await ControlWorld.start(3);
    await create(two, { numPartitions: 1, replicationFactor: 2 });
    const topics = [{ name: 'orders', partitions: [{ partitionIndex: 0, replicas: [3, 2] }] }];
    await two.ask(AlterPartitionReassignments, 0, { topics });
    expect((await two.ask(ListPartitionReassignments, 0, {})).topics).toEqual([
      {
        name: 'orders',
        partitions: [{ partitionIndex: 0, replicas: [3, 2, 1], addingReplicas: [3], removingReplicas: [1] }],
      },
    ]);
    await syncAll(world, 'orders');
    expect((await two.ask(ListPartitionReassignments, 0, {})).topics).toEqual([]);
    expect(partitionsOf(two)).toMatchObject([{ replicas: [3, 2], leaderId: 3 }]);
    expect(world.warnings).toEqual([]);
  });
});

describe('upkeep', () => {
  test("a topic's new config has no other topic looked at", async () => {
    const [, node] = await ControlWorld.start(3);
    for (const name of ['orders', 'other']) await create(node, { name });
    const looks = vi.spyOn(node.feed.image.topicsByName.get('other'), 'partitions', 'get');
    const configs = [{ name: 'min.insync.replicas', configOperation: 0, value: '3' }];
    const resources = [{ resourceType: 2, resourceName: 'orders', configs }];
    await node.ask(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    expect([partitionsOf(node)[0].minIsr, looks.mock.calls.length]).toEqual([3, 0]);
  });

  test("partitions follow a new minimum before the answer, and a new controller's default", async () => {
    const [world, , two] = await ControlWorld.start(3);
    await create(two, { numPartitions: 1 });
    await create(two, { numPartitions: 1, name: 'other' });
    const configs = [{ name: 'min.insync.replicas', configOperation: 0, value: '5' }];
    const resources = [{ resourceType: 2, resourceName: 'orders', configs }];
    await two.ask(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    expect([partitionsOf(two), partitionsOf(two, 'other')]).toMatchObject([[{ minIsr: 3 }], [{ minIsr: 2 }]]);

    world.properties['min.insync.replicas'] = '1';
    const four = new ControlNode(world, 4);
    world.log.elect(4);
    await world.advanceMs(0);
    expect([partitionsOf(four), partitionsOf(four, 'other')]).toMatchObject([[{ minIsr: 3 }], [{ minIsr: 1 }]]);
  });

  test.each([
    ['true', [1, 2, 3]],
    ['false', [1, 3, 3]],
  ])('with auto.leader.rebalance.enable=%s, the leaders end as %j', async (isOn, leaderIds) => {
    const properties = { 'auto.leader.rebalance.enable': isOn, 'leader.imbalance.check.interval.seconds': '2' };
    const [world, one, two] = await ControlWorld.start(3, properties);
    await create(one);
    await two.session.leave();
    two.kill();
    await new ControlNode(world, 2).join(one.feed.image.brokers.get(2).directoryIds);
    await syncAll(world, 'orders');
    await world.advanceMs(2000);
    expect(partitionsOf(one).map(({ leaderId }) => leaderId)).toEqual(leaderIds);
    expect(metric(one, 'millrace_leader_elections_total')).toBe(isOn === 'true' ? 2 : 1);
  });

  test.each([
    ['-1', 3],
    ['1', 1],
  ])('with a factor of %s, the offsets topic grows to %i replicas', async (factor, count) => {
    const [world, one] = await ControlWorld.start(1, { 'offsets.topic.replication.factor': factor });
    const request = { numPartitions: 2, replicationFactor: Number(factor), segmentBytes: 1 << 20 };
    await one.client.call(CreateOffsetsTopic, request, { timeoutMs: 1000 });
    for (const nodeId of [2, 3, 4]) await new ControlNode(world, nodeId).join();
    for (let round = 0; round < 2; round++) await syncAll(world, OFFSETS_TOPIC);
    expect(
      partitionsOf(one, OFFSETS_TOPIC).map((partition) => ({ ...partition, count: partition.isr.length })),
    ).toMatchObject([0, 1].map(() => ({ count, movingTo: [], leaderId: 1 })));
  });
});

test('creation waits for the brokers that are expected, and then says what to set', async () => {
  const voters = [1, 2, 3].map((id) => `${id}@node-${id}:9093`).join();
  const [world, one] = await ControlWorld.start(2, { 'controller.quorum.voters': voters });
  const refused = create(one);
  await world.advanceMs(2100);
  expect(await refused).toMatchObject({
    errorCode: ErrorCode.NotEnoughReplicas,
    errorMessage: expect.stringContaining('default.replication.factor'),
  });

  const created = create(one);
  await world.advanceMs(500);
  await new ControlNode(world, 3).join();
  await world.advanceMs(100);
  expect(await created).toMatchObject({ errorCode: ErrorCode.None, replicationFactor: 3 });
});

test('clients are never sent to a fenced broker', async () => {
  const [world, one, two] = await ControlWorld.start(2);
  await create(one, { numPartitions: 2, replicationFactor: 1 });
  await one.client.call(
    CreateOffsetsTopic,
    { numPartitions: 2, replicationFactor: 1, segmentBytes: 1 << 20 },
    { timeoutMs: 1000 },
  );
  two.kill();
  await world.advanceMs(0);

  const { brokers, topics } = await one.ask(Metadata, 12, { topics: [{ name: 'orders' }] });
  expect(brokers).toMatchObject([{ nodeId: 1 }]);
  expect(topics[0].partitions).toMatchObject([
    { errorCode: ErrorCode.None, leaderId: 1, offlineReplicas: [] },
    { errorCode: ErrorCode.LeaderNotAvailable, leaderId: -1, isrNodes: [], offlineReplicas: [2] },
  ]);
  const locate = await coordinatorLocator({ metadata: one.feed.image }, 'PLAINTEXT');
  expect(['b', 'a'].map(locate)).toMatchObject([{ nodeId: 1 }, { errorCode: ErrorCode.CoordinatorNotAvailable }]);
  expect(['millrace_fenced_brokers', 'millrace_offline_partitions'].map((name) => metric(one, name))).toEqual([1, 2]);
});

test.each([
  [{}, []],
  [{ 'broker.rack': 'east' }, ['Replicas of a partition share a rack']],
])('creating a topic on brokers with %j warns of %j', async (properties, warnings) => {
  const [world, one] = await ControlWorld.start(2, properties);
  await create(one);
  expect(world.warnings).toEqual(warnings);
});
