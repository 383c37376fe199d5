import { ErrorCode } from '@millrace/protocol';
import { buildBatch } from '@millrace/records';
import { describe, expect, test } from 'vitest';
import { World } from '../testing/world.ts';

const { None } = ErrorCode;

async function deleteOffsets(world, topic, groupId = 'billing') {
  const topics = [{ name: topic, partitions: [{ partitionIndex: 0 }] }];
  const { response } = await world.track(world.groups.deleteOffsets({ groupId, topics }));
  return response.errorCode ?? response.topics[0].partitions[0].errorCode;
}

describe('committing', () => {
  test('offset, epoch and metadata come back exactly, after a restart too', async () => {
    const world = await World.create();
    const committed = { committedOffset: 2n ** 63n - 1n, committedLeaderEpoch: 7 };
    await world.member('tool').commit('orders', { ...committed, committedMetadata: 'née' });
    await world.restart();

    const { topics } = world.groups.fetchOffsets('billing', [{ name: 'orders', partitionIndexes: [0, 1, 0] }]);
    expect(topics[0].partitions).toEqual([
      { partitionIndex: 0, ...committed, metadata: 'née', errorCode: None },
      { partitionIndex: 1, committedOffset: -1n, committedLeaderEpoch: -1, metadata: '', errorCode: None },
    ]);
    expect(world.groups.list().groups).toMatchObject([{ groupId: 'billing', protocolType: '', groupState: 'Empty' }]);
  });

  test('each partition has its own verdict', async () => {
    const world = await World.create({ 'offset.metadata.max.bytes': '3' });
    const tool = world.member('tool');
    const offsets = [{ committedMetadata: 'abc' }, { committedMetadata: 'abcd' }, { partitionIndex: -1 }, 1n];
    const unknown = ErrorCode.UnknownTopicOrPartition;

    const { response } = await tool.commit('orders', ...offsets);
    expect(response).toEqual([None, ErrorCode.OffsetMetadataTooLarge, unknown, unknown]);
    expect((await tool.commit('nowhere', 1n)).response).toEqual([unknown]);
    expect(world.offsetsOf()).toEqual({ 'orders-0': 0n });
  });

  test('a group with members takes commits from its present generation only', async () => {
    const world = await World.create();
    const [ada, bob] = await world.stableGroup(world.member('ada'), world.member('bob'));
    const errorOf = async (member) => (await member.commit('orders', 1n)).response[0];

    expect(await errorOf(world.member('tool'))).toBe(ErrorCode.UnknownMemberId);
    await ada.join();
    expect(await errorOf(bob)).toBe(None);
    await bob.join();
    expect(await errorOf(bob)).toBe(ErrorCode.RebalanceInProgress);
    await ada.sync([ada, bob]);
    bob.generationId--;
    expect(await errorOf(bob)).toBe(ErrorCode.IllegalGeneration);
  });

  test("a member's commits keep its session alive", async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(world.member('ada'));
    await world.advanceMs(40_000);
    await ada.commit('orders', 1n);
    await world.advanceMs(40_000);
    expect(ada.heartbeat()).toBe(None);
  });

  test('a commit shows only once it is stored, and a failed one never does', async () => {
    const world = await World.create();
    world.holdsWrites = true;
    const commit = await world.member('tool').commit('orders', 5n);
    expect([commit.response, world.offsetsOf(), world.stateOf()]).toEqual([undefined, {}, 'Dead']);

    await world.failWrites(ErrorCode.KafkaStorageError);
    expect([commit.response, world.offsetsOf(), world.stateOf()]).toEqual([[ErrorCode.NotCoordinator], {}, 'Dead']);
  });

  test('a fetch that requires stable offsets is refused those with a commit in flight', async () => {
    const world = await World.create();
    const fetch = (requireStable) =>
      world.groups
        .fetchOffsets('billing', null, requireStable)
        .topics[0].partitions.flatMap((each) => [each.errorCode, each.committedOffset]);
    await world.member('tool').commit('orders', 1n, 2n);
    world.holdsWrites = true;
    await world.member('tool').commit('orders', 5n);

    expect(fetch(true)).toEqual([ErrorCode.UnstableOffsetCommit, -1n, None, 2n]);
    expect(fetch(false)).toEqual([None, 1n, None, 2n]);
    await world.releaseWrites();
    expect(fetch(true)).toEqual([None, 5n, None, 2n]);
  });

  test.each([
    [16_383, None],
    [16_384, ErrorCode.InvalidGroupId],
  ])('a group id of %i characters gets code %i, for a join too', async (length, errorCode) => {
    const world = await World.create();
    const ada = world.member('ada', { groupId: 'g'.repeat(length) });
    expect((await ada.commit('orders', 1n)).response).toEqual([errorCode]);
    await ada.join();
    await world.advanceMs(0);
    expect(ada.joined.response.errorCode ?? None).toBe(errorCode);
  });

  test('a commit is taken whole if it fits in a batch, and otherwise refused whole', async () => {
    const measure = await World.create();
    await measure.member('tool').commit('orders', 1n, 2n);
    const world = await World.create({ 'message.max.bytes': String(measure.log.batches[0].size) });
    const tool = world.member('tool');
    const tooLarge = ErrorCode.InvalidCommitOffsetSize;

    expect((await tool.commit('orders', 1n, 2n)).response).toEqual([None, None]);
    expect((await tool.commit('orders', 3n, { committedMetadata: 'x' })).response).toEqual([tooLarge, tooLarge]);
    expect((await tool.commit('orders', 3n, 4n, 5n)).response).toEqual([tooLarge, tooLarge, tooLarge]);
    expect(world.offsetsOf()).toEqual({ 'orders-0': 1n, 'orders-1': 2n });
  });

  test('a log that cannot be read gives an error, never "no offset"', async () => {
    const world = await World.create();
    await world.member('tool').commit('orders', 1n);
    world.log.batches.push(buildBatch([{ key: Buffer.from([0, 1, 9]), timestamp: 0 }]));
    await world.restart();
    expect(world.groups.fetchOffsets('billing', null).errorCode).toBe(ErrorCode.CoordinatorNotAvailable);
  });
});

describe('deleting', () => {
  test('offsets can be deleted unless a member subscribes to their topic', async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(world.member('ada'));
    await ada.commit('orders', 1n, 2n);
    await ada.commit('refunds', 3n);

    expect(await deleteOffsets(world, 'orders')).toBe(ErrorCode.GroupSubscribedToTopic);
    expect(await deleteOffsets(world, 'refunds')).toBe(None);
    expect(await deleteOffsets(world, 'nowhere')).toBe(ErrorCode.UnknownTopicOrPartition);
    expect(await deleteOffsets(world, 'orders', 'nobody')).toBe(ErrorCode.GroupIdNotFound);
    await ada.leave();
    expect(await deleteOffsets(world, 'orders')).toBe(None);
    await world.restart();
    expect(world.offsetsOf()).toEqual({ 'orders-1': 2n });
  });

  test.each([
    [{ protocolType: 'connect' }, ErrorCode.NonEmptyGroup],
    [{ protocols: [{ name: 'range', metadata: Buffer.from('?') }] }, ErrorCode.GroupSubscribedToTopic],
  ])('members whose subscriptions cannot be read protect every topic', async (terms, errorCode) => {
    const world = await World.create();
    await world.stableGroup(world.member('ada', terms));
    expect(await deleteOffsets(world, 'refunds')).toBe(errorCode);
  });

  test('an empty group goes with its last offset', async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(world.member('ada'));
    await ada.commit('orders', 1n);
    await ada.leave();
    await deleteOffsets(world, 'orders');
    expect(world.stateOf()).toBe('Dead');
  });

  test('only an empty group can be deleted, and it stays deleted', async () => {
    const world = await World.create();
    const deleteGroup = async () => (await world.track(world.groups.delete('billing'))).response;
    const [ada] = await world.stableGroup(world.member('ada'));
    await ada.commit('orders', 1n);

    expect(await deleteGroup()).toBe(ErrorCode.NonEmptyGroup);
    await ada.leave();
    expect(await deleteGroup()).toBe(None);
    expect(await deleteGroup()).toBe(ErrorCode.GroupIdNotFound);
    await world.restart();
    expect([world.stateOf(), world.offsetsOf()]).toEqual(['Dead', {}]);
  });

  test('a deletion takes in the commits before it, and spares those after it', async () => {
    const world = await World.create();
    const tool = world.member('tool');
    await tool.commit('orders', 1n);
    world.holdsWrites = true;
    await tool.commit('orders', 2n, 2n);
    await world.track(world.groups.delete('billing'));
    await tool.commit('refunds', 3n);

    await world.releaseWrites();
    expect(world.offsetsOf()).toEqual({ 'refunds-0': 3n });
  });

  test('tombstones take as many batches as they need', async () => {
    const world = await World.create({ 'message.max.bytes': '500' });
    await world.createTopic('wide', 100);
    for (let partitionIndex = 0; partitionIndex < 100; partitionIndex++) {
      await world.member('tool').commit('wide', { partitionIndex });
    }
    expect((await world.track(world.groups.delete('billing'))).response).toBe(None);
    expect(world.offsetsOf()).toEqual({});
    expect(Math.max(...world.log.batches.map(({ size }) => size))).toBeLessThanOrEqual(500);
  });
});

describe('a deleted topic', () => {
  const tombstonesIn = (world) =>
    world.log.records.filter(({ kind, value }) => kind === 'offset' && !value).map(({ partition }) => partition);

  test('loses its offsets at once, those in flight too, and its empty group follows', async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(world.member('ada'));
    await ada.commit('orders', 1n);
    await ada.leave();
    world.holdsWrites = true;
    await world.member('tool').commit('orders', { partitionIndex: 1 });

    await world.deleteTopic('orders');
    expect(world.offsetsOf()).toEqual({});
    await world.releaseWrites();
    expect(tombstonesIn(world)).toEqual([0, 1]);
    expect(world.stateOf()).toBe('Dead');
  });

  test('does not pass its offsets to a namesake when a crash lost the tombstones', async () => {
    const world = await World.create();
    await world.member('tool').commit('orders', 1n);
    await world.member('tool').commit('refunds', 2n);
    world.groups.close();
    await world.deleteTopic('orders');
    await world.createTopic('orders');

    await world.restart();
    expect(world.offsetsOf()).toEqual({ 'refunds-0': 2n });
    expect(tombstonesIn(world)).toEqual([0]);
  });

  test("has failed tombstones written later, sparing a namesake's commits", async () => {
    const world = await World.create({ 'offsets.commit.timeout.ms': '120000' });
    await world.member('tool').commit('orders', 1n, 1n);
    world.holdsWrites = true;
    await world.deleteTopic('orders');
    await world.failWrites(ErrorCode.NotEnoughReplicas);
    await world.createTopic('orders');
    world.holdsWrites = true;
    await world.member('tool').commit('orders', 2n);

    await world.advanceMs(60_000);
    await world.releaseWrites();
    expect(world.offsetsOf()).toEqual({ 'orders-0': 2n });
    expect(tombstonesIn(world)).toEqual([1]);
  });
});
