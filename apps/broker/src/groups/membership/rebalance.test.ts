import { ErrorCode } from '@millrace/protocol';
import { describe, expect, test } from 'vitest';
import { protocols, REBALANCE_TIMEOUT_MS, SESSION_TIMEOUT_MS, subscription } from '../testing/test-member.ts';
import { World } from '../testing/world.ts';

async function adaAndBob(properties = {}) {
  const world = await World.create(properties);
  const [ada, bob] = await world.stableGroup(world.member('ada'), world.member('bob'));
  return { world, ada, bob };
}

async function heartbeatFor(world, durationMs, ...members) {
  for (let leftMs = durationMs; leftMs > 0; leftMs -= 10_000) {
    for (const member of members) member.heartbeat();
    await world.advanceMs(Math.min(leftMs, 10_000));
  }
}

describe('joining', () => {
  test('only the leader sees the subscriptions, and everyone gets the assignment that it made', async () => {
    const { world, ada, bob } = await adaAndBob();

    expect(ada.joined.response).toMatchObject({ generationId: 2, leader: ada.memberId, protocolName: 'range' });
    expect(ada.joined.response.members.map(({ memberId }) => memberId)).toEqual([ada.memberId, bob.memberId]);
    expect(bob.joined.response).toMatchObject({ generationId: 2, leader: ada.memberId, members: [] });
    expect([ada, bob].map(({ synced }) => String(synced.response.assignment))).toEqual(['ada', 'bob']);
    expect(world.stateOf()).toBe('Stable');
  });

  test('a new client is given its id first, and a rebalance waits for it to come back', async () => {
    const { world, ada, bob } = await adaAndBob();
    const cy = world.member('cy', { acceptsMemberIdRequired: true });

    expect(await cy.join()).toMatchObject({ errorCode: ErrorCode.MemberIdRequired, memberId: 'cy-3' });
    expect(world.stateOf()).toBe('Stable');
    await ada.join();
    expect(await bob.join()).toBeUndefined();
    expect(await cy.join()).toMatchObject({ generationId: 3 });
  });

  test('an id that is never used holds up a rebalance only for its session', async () => {
    const { world, ada, bob } = await adaAndBob();
    await world.member('cy', { acceptsMemberIdRequired: true, sessionTimeoutMs: 6000 }).join();
    await ada.join();
    await bob.join();

    await world.advanceMs(6000);
    expect(bob.joined.response).toMatchObject({ generationId: 3 });
  });

  test('an empty group waits for more members, and again while they keep coming', async () => {
    const world = await World.create({ 'group.initial.rebalance.delay.ms': '3000' });
    const [ada, bob] = [world.member('ada'), world.member('bob')];

    await ada.join();
    await world.advanceMs(2000);
    await bob.join();
    await world.advanceMs(3999);
    expect(ada.joined.response).toBeUndefined();
    await world.advanceMs(1);
    expect(ada.joined.response.members).toHaveLength(2);
    expect(bob.generationId).toBe(1);
  });

  test('newcomers cannot stretch the initial delay past the rebalance timeout', async () => {
    const world = await World.create({ 'group.initial.rebalance.delay.ms': '3000' });
    const ada = world.member('ada', { rebalanceTimeoutMs: 7000 });
    await ada.join();
    for (let second = 0; second < 7; second++) {
      await world.member(`newcomer${second}`).join();
      await world.advanceMs(1000);
    }
    expect(ada.joined.response.members).toHaveLength(8);
  });

  test('the protocol is chosen by vote, among those that all support', async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(
      world.member('ada', { protocols: protocols('range', 'sticky', 'range') }),
      world.member('bob', { protocols: protocols('exotic', 'sticky', 'range') }),
      world.member('cy', { protocols: protocols('sticky', 'range') }),
    );
    expect(ada.joined.response.protocolName).toBe('sticky');
  });

  test.each([
    [{ protocols: protocols('exotic') }, ErrorCode.InconsistentGroupProtocol],
    [{ protocolType: 'connect' }, ErrorCode.InconsistentGroupProtocol],
    [{ groupId: 'new', protocols: [] }, ErrorCode.InconsistentGroupProtocol],
    [{ groupId: 'new', protocolType: '' }, ErrorCode.InconsistentGroupProtocol],
    [{ groupId: 'new', memberId: 'made-up' }, ErrorCode.UnknownMemberId],
    [{ memberId: 'made-up' }, ErrorCode.UnknownMemberId],
    [{ groupId: '' }, ErrorCode.InvalidGroupId],
    [{ sessionTimeoutMs: 5999 }, ErrorCode.InvalidSessionTimeout],
    [{ sessionTimeoutMs: 1_800_001 }, ErrorCode.InvalidSessionTimeout],
  ])('a refused join leaves nothing behind: %o', async (changes, errorCode) => {
    const { world } = await adaAndBob();
    expect(await world.member('cy').join(changes)).toMatchObject({ errorCode });
    expect(world.groups.list().groups).toMatchObject([{ groupId: 'billing', groupState: 'Stable' }]);
  });

  test('the longest client id still gives a member id that can be stored', async () => {
    const world = await World.create();
    await world.stableGroup(world.member('ada', { clientId: 'x'.repeat(32_767) }));
    expect(world.stateOf()).toBe('Stable');
  });

  test('a follower that repeats its join gets the same answer, but a change of its metadata rebalances', async () => {
    const { world, ada, bob } = await adaAndBob();
    expect(await bob.join()).toMatchObject({ generationId: 2 });
    expect(world.stateOf()).toBe('Stable');

    // So a cooperative consumer starts the second round, having given up partitions.
    await bob.join({ protocols: [{ name: 'range', metadata: subscription('refunds') }] });
    expect(ada.heartbeat()).toBe(ErrorCode.RebalanceInProgress);
    expect((await ada.join()).members[1].metadata).toEqual(subscription('refunds'));
  });

  test('a second join from a member releases its first', async () => {
    const { ada } = await adaAndBob();
    await ada.join();
    const first = ada.joined;
    expect(await ada.join()).toBeUndefined();
    expect(first.response.errorCode).toBe(ErrorCode.RebalanceInProgress);
  });

  test('a full group refuses newcomers, and one above a lowered limit keeps the first to join', async () => {
    const { world, ada, bob } = await adaAndBob({ 'group.max.size': '2' });
    expect(await world.member('cy').join()).toMatchObject({ errorCode: ErrorCode.GroupMaxSizeReached });

    await world.restart({ 'group.max.size': '1' });
    expect(bob.heartbeat()).toBe(ErrorCode.RebalanceInProgress);
    await bob.join();
    expect(await ada.join()).toMatchObject({ errorCode: ErrorCode.GroupMaxSizeReached });
    expect(bob.joined.response).toMatchObject({ generationId: 3, leader: bob.memberId });
  });
});

describe('syncing', () => {
  test('nobody learns an assignment before it is stored, and a repeated sync cannot change it', async () => {
    const { world, ada, bob } = await adaAndBob();
    await ada.join();
    await bob.join();
    world.holdsWrites = true;

    expect(await bob.sync()).toBeUndefined();
    expect(await ada.sync([bob])).toBeUndefined();
    expect(await ada.sync([ada])).toBeUndefined();
    await world.releaseWrites();
    expect([ada, bob].map(({ synced }) => String(synced.response.assignment))).toEqual(['', 'bob']);
    expect(world.log.records.at(-1).value.members.map(({ assignment }) => String(assignment))).toEqual(['', 'bob']);
  });

  test.each([
    [ErrorCode.KafkaStorageError, ErrorCode.NotCoordinator],
    [ErrorCode.NotEnoughReplicas, ErrorCode.CoordinatorNotAvailable],
  ])('when storing the assignment fails with %i, members hear %i and rebalance', async (failure, errorCode) => {
    const world = await World.create();
    const ada = world.member('ada');
    await ada.join();
    world.holdsWrites = true;
    await ada.sync([ada]);

    await world.failWrites(failure);
    expect(ada.synced.response).toEqual({ errorCode, assignment: Buffer.alloc(0) });
    expect(world.stateOf()).toBe('PreparingRebalance');
  });

  test('a group too large for one batch is not stored', async () => {
    const world = await World.create({ 'message.max.bytes': '1000' });
    const ada = world.member('ada', { protocols: [{ name: 'range', metadata: Buffer.alloc(1000) }] });
    await ada.join();
    expect(await ada.sync([ada])).toMatchObject({ errorCode: ErrorCode.UnknownServerError });
    expect(world.log.records).toEqual([]);
  });

  test('a newcomer sends those who wait for their assignment back to join', async () => {
    const { world, ada, bob } = await adaAndBob();
    await ada.join();
    await bob.join();
    await bob.sync();

    await world.member('cy').join();
    expect(bob.synced.response.errorCode).toBe(ErrorCode.RebalanceInProgress);
    expect(await ada.sync([ada, bob])).toMatchObject({ errorCode: ErrorCode.RebalanceInProgress });
  });

  test('an old generation is refused', async () => {
    const { bob } = await adaAndBob();
    bob.generationId--;
    expect(bob.heartbeat()).toBe(ErrorCode.IllegalGeneration);
    expect(await bob.sync()).toMatchObject({ errorCode: ErrorCode.IllegalGeneration });
  });
});

describe('timeouts', () => {
  test('a silent member is evicted and the survivor is told to rejoin', async () => {
    const { world, ada, bob } = await adaAndBob();
    await world.advanceMs(SESSION_TIMEOUT_MS - 1);
    expect(ada.heartbeat()).toBe(ErrorCode.None);
    await world.advanceMs(1);

    expect(bob.heartbeat()).toBe(ErrorCode.UnknownMemberId);
    expect(ada.heartbeat()).toBe(ErrorCode.RebalanceInProgress);
  });

  test('a member that heartbeats but does not rejoin is left out, while one that waits needs no heartbeat', async () => {
    const { world, ada, bob } = await adaAndBob();
    await ada.join();
    await heartbeatFor(world, REBALANCE_TIMEOUT_MS - 1, bob);
    expect(ada.joined.response).toBeUndefined();

    await world.advanceMs(1);
    expect(ada.joined.response.members).toHaveLength(1);
    expect(bob.heartbeat()).toBe(ErrorCode.UnknownMemberId);
  });

  test.each(['leader', 'follower'])('a %s that heartbeats but never syncs is evicted', async (role) => {
    const { world, ada, bob } = await adaAndBob();
    await ada.join();
    await bob.join();
    const [idler, other] = role === 'leader' ? [ada, bob] : [bob, ada];
    await other.sync([ada, bob]);

    await heartbeatFor(world, REBALANCE_TIMEOUT_MS, ada, bob);
    expect(idler.heartbeat()).toBe(ErrorCode.UnknownMemberId);
    expect(other.heartbeat()).toBe(ErrorCode.RebalanceInProgress);
  });

  test('a newcomer waits five minutes at most', async () => {
    const world = await World.create();
    const [ada] = await world.stableGroup(world.member('ada', { rebalanceTimeoutMs: 3_600_000 }));
    const bob = world.member('bob');
    await bob.join();
    await heartbeatFor(world, 300_000, ada);
    expect(bob.joined.response.errorCode).toBe(ErrorCode.UnknownMemberId);
  });

  test('a group has one timer however often its members heartbeat, and its offsets have another', async () => {
    const { world, ada, bob } = await adaAndBob();
    await ada.commit('orders', 1n);
    await heartbeatFor(world, 600_000, ada, bob);
    expect([world.stateOf(), world.clock.timerCount]).toEqual(['Stable', 2]);

    await world.advanceMs(700_000);
    expect([world.stateOf(), world.clock.timerCount]).toEqual(['Empty', 1]);
  });
});

describe('the end of a group', () => {
  test('when the leader leaves another leads, and when all have left any protocol may follow', async () => {
    const { world, ada, bob } = await adaAndBob();
    expect(await ada.leave()).toBe(ErrorCode.None);
    expect(await ada.leave()).toBe(ErrorCode.UnknownMemberId);
    expect(await bob.join()).toMatchObject({ generationId: 3, leader: bob.memberId });
    await bob.leave();

    await world.restart();
    const worker = world.member('worker', { protocolType: 'connect', protocols: protocols('sessioned') });
    expect(await worker.join()).toMatchObject({ generationId: 5, protocolType: 'connect' });
  });

  test('the last to leave is answered once the empty group is stored', async () => {
    const { world, ada, bob } = await adaAndBob();
    world.holdsWrites = true;
    expect(await ada.leave()).toBe(ErrorCode.None);
    expect(await bob.leave()).toBeUndefined();
    await world.releaseWrites();
    expect(world.unansweredCount).toBe(0);
  });

  test('a group that only ever gave out ids vanishes without a record', async () => {
    const world = await World.create();
    await world.member('ada', { acceptsMemberIdRequired: true }).join();
    await world.advanceMs(SESSION_TIMEOUT_MS);
    expect([world.groups.list().groups, world.log.records, world.clock.timerCount]).toEqual([[], [], 0]);
  });

  test('an empty group without offsets is dropped after ten minutes, for good', async () => {
    const { world, ada, bob } = await adaAndBob();
    await ada.leave();
    await bob.leave();
    await world.advanceMs(599_999);
    expect(world.stateOf()).toBe('Empty');
    await world.advanceMs(1);
    expect(world.stateOf()).toBe('Dead');
    await world.restart();
    expect(world.stateOf()).toBe('Dead');
  });
});

describe('a restart', () => {
  test('members carry on in their generation, and one that is gone times out', async () => {
    const { world, ada, bob } = await adaAndBob();
    const before = world.groups.describe('billing');
    await world.restart();

    expect(world.groups.describe('billing')).toEqual(before);
    expect((await ada.commit('orders', 5n)).response).toEqual([ErrorCode.None]);
    await heartbeatFor(world, SESSION_TIMEOUT_MS, ada);
    expect(bob.heartbeat()).toBe(ErrorCode.UnknownMemberId);
  });

  test('while it loads, nothing is answered from half the state', async () => {
    const { world, ada } = await adaAndBob();
    await ada.commit('orders', 5n);
    const loaded = world.restart();
    const errorCode = ErrorCode.CoordinatorLoadInProgress;

    expect(world.groups.fetchOffsets('billing', null)).toEqual({ errorCode, topics: [] });
    expect(world.groups.list()).toEqual({ errorCode, groups: [] });
    expect(ada.heartbeat()).toBe(ErrorCode.None);
    expect(await Promise.all([ada.join(), ada.sync(), ada.commit('orders', 6n)])).toMatchObject([
      { errorCode },
      { errorCode: ErrorCode.RebalanceInProgress },
      { response: [errorCode] },
    ]);
    await loaded;
    expect(world.offsetsOf()).toEqual({ 'orders-0': 5n });
  });

  test('closing answers those who wait, and leaves no timer', async () => {
    const { world, ada, bob } = await adaAndBob();
    world.holdsWrites = true;
    await ada.join();
    const commit = await bob.commit('orders', 5n);

    world.groups.close();
    await world.releaseWrites();
    expect(ada.joined.response.errorCode).toBe(ErrorCode.NotCoordinator);
    expect(commit.response).toEqual([ErrorCode.NotCoordinator]);
    expect(world.clock.timerCount).toBe(0);
  });
});
