import { ErrorCode } from '@millrace/protocol';
import { buildBatch } from '@millrace/records';
import { expect, test } from 'vitest';
import { World } from '../testing/world.ts';

const { None, CoordinatorNotAvailable, CoordinatorLoadInProgress } = ErrorCode;
const statusOf = (world) => world.groups.list().errorCode;

test('a long replay gives way to other work every 256 KiB', async () => {
  const world = await World.create({ 'offset.metadata.max.bytes': '30000' });
  for (let offset = 1n; offset <= 30n; offset++) {
    await world.member('tool').commit('orders', { committedOffset: offset, committedMetadata: 'x'.repeat(30_000) });
  }
  await world.restart();

  let pauseCount = 0;
  for (; statusOf(world) === CoordinatorLoadInProgress && world.clock.runNext(); pauseCount++) await world.settle();
  expect([pauseCount, world.offsetsOf()]).toEqual([3, { 'orders-0': 30n }]);
});

test('a failed load is tried again after a growing back-off, until the shard is unloaded', async () => {
  const world = await World.create();
  await world.member('tool').commit('orders', 1n);
  const unreadable = buildBatch([{ key: Buffer.from([0, 1, 9]), timestamp: 0 }]);
  world.log.batches.push(unreadable);
  await world.restart();
  await world.advanceMs(1000);
  world.log.batches.pop();

  await world.advanceMs(1999);
  expect(statusOf(world)).toBe(CoordinatorNotAvailable);
  await world.advanceMs(1);
  expect([statusOf(world), world.offsetsOf()]).toEqual([None, { 'orders-0': 1n }]);

  world.log.batches.push(unreadable);
  await world.restart();
  world.groups.close();
  expect(world.clock.timerCount).toBe(0);
});

test('commits time out on one timer, later ones are not queued, and those that timed out still land', async () => {
  const world = await World.create();
  const tool = world.member('tool');
  world.holdsWrites = true;
  const first = await tool.commit('orders', 1n);
  await world.advanceMs(4999);
  const second = await tool.commit('orders', 2n);
  expect([first.response, world.clock.timerCount]).toEqual([undefined, 1]);

  await world.advanceMs(1);
  expect([first.response, second.response]).toEqual([[CoordinatorNotAvailable], undefined]);
  expect((await tool.commit('orders', 3n)).response).toEqual([CoordinatorNotAvailable]);
  await world.advanceMs(4999);
  expect(second.response).toEqual([CoordinatorNotAvailable]);

  await world.releaseWrites();
  expect([world.log.batches.length, world.offsetsOf()]).toEqual([2, { 'orders-0': 2n }]);
  expect((await tool.commit('orders', 4n)).response).toEqual([None]);
});

test('deletions and the last leave time out too, and an assignment is not queued behind them', async () => {
  const world = await World.create();
  const [ada] = await world.stableGroup(world.member('ada'));
  await world.member('tool', { groupId: 'audit' }).commit('orders', 1n);
  world.holdsWrites = true;
  const topics = [{ name: 'orders', partitions: [{ partitionIndex: 0 }] }];
  const members = [{ memberId: ada.memberId, groupInstanceId: null, reason: null }];
  const requests = [
    await world.track(world.groups.deleteOffsets({ groupId: 'audit', topics })),
    await world.track(world.groups.delete('audit').then((errorCode) => ({ errorCode }))),
    await world.track(world.groups.leave({ groupId: 'billing', members })),
  ];
  await world.advanceMs(5000);
  expect(requests.map(({ response }) => response?.errorCode)).toEqual(Array(3).fill(CoordinatorNotAvailable));

  const bob = world.member('bob');
  await bob.join();
  expect(await bob.sync([bob])).toMatchObject({ errorCode: CoordinatorNotAvailable });
});
