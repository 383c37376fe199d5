import { ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { protocols } from '../testing/test-member.ts';
import { World } from '../testing/world.ts';

async function adaAndBob(properties = {}, terms = {}) {
  const world = await World.create(properties);
  const [ada, bob] = await world.stableGroup(world.staticMember('ada', terms), world.staticMember('bob', terms));
  return { world, ada, bob };
}

test('a restarted member gets its assignment back without a rebalance, even in a full group', async () => {
  const { world, ada } = await adaAndBob({ 'group.max.size': '2' });
  const bob = world.staticMember('bob', { acceptsMemberIdRequired: true });

  expect(await bob.join()).toMatchObject({ generationId: 2, leader: ada.memberId, members: [] });
  expect(String((await bob.sync()).assignment)).toBe('bob');
  expect(ada.heartbeat()).toBe(ErrorCode.None);
});

test('its predecessor is fenced, also by the next coordinator', async () => {
  const { world, bob } = await adaAndBob();
  const successor = world.staticMember('bob');
  await successor.join();
  await world.restart();

  const errorCode = ErrorCode.FencedInstanceId;
  expect(successor.heartbeat()).toBe(ErrorCode.None);
  expect([bob.heartbeat(), await bob.leave()]).toEqual([errorCode, errorCode]);
  expect([await bob.join(), await bob.sync()]).toMatchObject([{ errorCode }, { errorCode }]);
  expect((await bob.commit('orders', 1n)).response).toEqual([errorCode]);
});

test('a restarted leader is told to skip the assignment', async () => {
  const { world } = await adaAndBob();
  const response = await world.staticMember('ada').join();
  expect(response).toMatchObject({ generationId: 2, leader: response.memberId, skipAssignment: true });
  expect(response.members).toHaveLength(2);
});

test('a restarted leader too old for that is told that its predecessor leads', async () => {
  const { world, ada } = await adaAndBob();
  const response = await world.staticMember('ada', { acceptsSkipAssignment: false }).join();
  expect(response).toMatchObject({ generationId: 2, leader: ada.memberId, members: [] });
});

test('if the new id cannot be stored, the predecessor stays', async () => {
  const { world, ada } = await adaAndBob();
  const successor = world.staticMember('ada');
  world.holdsWrites = true;
  expect(await successor.join()).toBeUndefined();

  await world.failWrites(ErrorCode.NotEnoughReplicas);
  expect(successor.joined.response).toMatchObject({ errorCode: ErrorCode.CoordinatorNotAvailable, memberId: '' });
  expect(ada.heartbeat()).toBe(ErrorCode.None);
});

test('a restart that changes the outcome of the vote rebalances', async () => {
  const world = await World.create();
  const [ada] = await world.stableGroup(
    world.staticMember('ada', { protocols: protocols('sticky', 'range') }),
    world.staticMember('bob', { protocols: protocols('range') }),
  );
  await world.staticMember('bob', { protocols: protocols('sticky', 'range') }).join();
  expect(await ada.join()).toMatchObject({ generationId: 3, protocolName: 'sticky' });
});

test('a restart while the leader assigns rebalances, since the leader knows only the old id', async () => {
  const { world, ada, bob } = await adaAndBob();
  await ada.join();
  await bob.join();
  await bob.sync();

  await world.staticMember('bob').join();
  expect(bob.synced.response.errorCode).toBe(ErrorCode.FencedInstanceId);
  expect(ada.heartbeat()).toBe(ErrorCode.RebalanceInProgress);
});

test('a static member that misses a rebalance keeps its place, but not the lead', async () => {
  const { world, bob } = await adaAndBob({}, { rebalanceTimeoutMs: 10_000 });
  await bob.join({ protocols: protocols('range', 'sticky') });
  await world.advanceMs(10_000);
  expect(bob.joined.response.leader).toBe(bob.memberId);
  expect(bob.joined.response.members).toMatchObject([{ groupInstanceId: 'ada' }, { groupInstanceId: 'bob' }]);
});

test('an administrator removes several members by their instance ids', async () => {
  const { world } = await adaAndBob();
  const members = ['ada', 'nobody', 'bob'].map((groupInstanceId) => ({ memberId: '', groupInstanceId, reason: null }));
  const { response } = await world.track(world.groups.leave({ groupId: 'billing', members }));
  expect(response.members.map(({ errorCode }) => errorCode)).toEqual([0, ErrorCode.UnknownMemberId, 0]);
  expect(world.stateOf()).toBe('Empty');
});

test('a successor whose id the last coordinator never stored is told to join afresh, not fenced', async () => {
  const { world, ada } = await adaAndBob();
  const successor = world.staticMember('bob');
  await ada.join();
  await successor.join();
  expect(successor.generationId).toBe(3);
  await world.restart();

  expect(successor.heartbeat()).toBe(ErrorCode.UnknownMemberId);
  successor.memberId = '';
  expect(await successor.join()).toMatchObject({ generationId: 2 });
});

test('a later generation does not help against a restored member that has been heard from', async () => {
  const { world, bob } = await adaAndBob();
  await world.restart();
  const rival = Object.assign(world.staticMember('bob'), { memberId: 'other', generationId: 2 });
  expect(rival.heartbeat()).toBe(ErrorCode.FencedInstanceId);

  rival.generationId = 3;
  expect([bob.heartbeat(), rival.heartbeat()]).toEqual([ErrorCode.None, ErrorCode.FencedInstanceId]);
});
