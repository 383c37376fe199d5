import { expect, test } from 'vitest';
import { World } from '../testing/world.ts';

const SETTINGS = { 'offsets.retention.minutes': '1', 'offsets.retention.check.interval.ms': '1000' };
const LONG_SESSION = { sessionTimeoutMs: 1_000_000 };

test('without members, each offset lasts from its commit, and no timer outlasts the last', async () => {
  const world = await World.create(SETTINGS);
  expect(world.clock.timerCount).toBe(0);
  await world.member('tool').commit('orders', 1n, 2n);
  await world.advanceMs(30_000);
  await world.member('tool').commit('orders', 3n);

  await world.advanceMs(29_000);
  expect(world.offsetsOf()).toEqual({ 'orders-0': 3n, 'orders-1': 2n });
  await world.advanceMs(1000);
  expect(world.offsetsOf()).toEqual({ 'orders-0': 3n });
  await world.advanceMs(31_000);
  expect([world.stateOf(), world.clock.timerCount]).toEqual(['Dead', 0]);
});

test('subscribed topics last from when the group becomes empty, through a restart, and the group goes too', async () => {
  const world = await World.create(SETTINGS);
  const [ada] = await world.stableGroup(world.member('ada', LONG_SESSION));
  await ada.commit('orders', 1n);
  await ada.commit('refunds', 2n);
  await world.advanceMs(100_000);
  expect(world.offsetsOf()).toEqual({ 'orders-0': 1n });

  await ada.leave();
  await world.advanceMs(30_000);
  await world.restart();
  await world.advanceMs(29_000);
  expect(world.offsetsOf()).toEqual({ 'orders-0': 1n });
  await world.advanceMs(1000);
  await world.restart();
  expect(world.stateOf()).toBe('Dead');
});

test('members of another protocol keep every offset', async () => {
  const world = await World.create(SETTINGS);
  const [ada] = await world.stableGroup(world.member('ada', { ...LONG_SESSION, protocolType: 'connect' }));
  await ada.commit('refunds', 2n);
  await world.advanceMs(100_000);
  expect(world.offsetsOf()).toEqual({ 'refunds-0': 2n });
});

test('a commit in flight is not followed by a tombstone for its predecessor', async () => {
  const world = await World.create(SETTINGS);
  await world.member('tool').commit('orders', 1n);
  await world.advanceMs(59_000);
  world.holdsWrites = true;
  await world.member('tool').commit('orders', 2n);
  await world.advanceMs(2000);
  await world.releaseWrites();
  expect(world.offsetsOf()).toEqual({ 'orders-0': 2n });
});

test("a commit's own retention counts instead of the broker's, through a restart", async () => {
  const world = await World.create(SETTINGS);
  await Object.assign(world.member('brief'), { retentionTimeMs: 10_000 }).commit('orders', 1n);
  await Object.assign(world.member('lasting'), { retentionTimeMs: 2 ** 63 }).commit('refunds', 2n);
  await world.restart();

  await world.advanceMs(9000);
  expect(world.offsetsOf()).toEqual({ 'orders-0': 1n, 'refunds-0': 2n });
  await world.advanceMs(1000);
  expect(world.offsetsOf()).toEqual({ 'refunds-0': 2n });
  await world.advanceMs(100_000);
  expect(world.offsetsOf()).toEqual({ 'refunds-0': 2n });
});
