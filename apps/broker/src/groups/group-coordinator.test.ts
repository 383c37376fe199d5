import { ErrorCode } from '@millrace/protocol';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { MemoryPartition } from './testing/memory-partition.ts';
import { protocols } from './testing/test-member.ts';
import { World } from './testing/world.ts';

const GROUP_IDS = ['billing', 'audit'];
const CLIENT_COUNT = 5;

/** Clients that mostly follow the protocol, among crashes, slow and failed writes, and deletions. */
class Simulation {
  constructor(world) {
    this.world = world;
    this.clients = Array.from({ length: CLIENT_COUNT }, (_, index) => this.newClient(index));
    this.nextOffset = 0n;
    this.commits = [];
    this.hasLostAWrite = false;
  }

  newClient(index) {
    return this.world.member(`client${index}`, {
      groupId: GROUP_IDS[index === 4 ? 1 : 0],
      groupInstanceId: index < 2 ? `instance${index}` : null,
      acceptsMemberIdRequired: index % 2 === 0,
      protocols: index % 2 === 0 ? protocols('range', 'sticky') : protocols('sticky', 'range'),
    });
  }

  static ACTIONS = {
    async follow(client) {
      const errorCode = client.heartbeat();
      await (errorCode === ErrorCode.None ? client.sync(this.clients) : client.join());
    },
    async followAll() {
      for (const client of this.clients) await Simulation.ACTIONS.follow.call(this, client);
    },
    join: (client) => client.join(),
    leave: (client) => client.leave(),
    crashClient(client, index) {
      this.clients[index] = this.newClient(index);
    },
    async commit(client, index) {
      const offset = this.nextOffset++;
      this.commits.push({ offset, pending: await client.commit(index % 2 ? 'orders' : 'refunds', offset) });
    },
    async wait(client, index) {
      await this.world.advanceMs([50, 3000, 20_000, 50_000, 700_000][index]);
      // Behind an overdue write, others are refused.
      this.hasLostAWrite ||= this.world.log.hasAppendsInFlight;
    },
    holdWrites() {
      this.world.holdsWrites = true;
    },
    commitOneWrite() {
      this.world.log.commit(1);
    },
    releaseWrites() {
      return this.world.releaseWrites();
    },
    failWrites() {
      this.hasLostAWrite ||= this.world.log.hasAppendsInFlight;
      return this.world.failWrites(ErrorCode.KafkaStorageError);
    },
    deleteGroup(client, index) {
      return this.world.track(this.world.groups.delete(GROUP_IDS[index % 2]));
    },
    async recreateTopic() {
      await this.world.deleteTopic('orders');
      await this.world.createTopic('orders');
    },
    async restart() {
      await this.world.releaseWrites();
      await this.world.restart();
      this.hasLostAWrite = false;
    },
  };

  async step(action, index) {
    await Simulation.ACTIONS[action].call(this, this.clients[index], index);
    await this.world.settle();
    expectSoundGroups(this);
    await expectReplayToMatch(this);
  }
}

function expectSoundGroups({ world, clients, commits }) {
  for (const groupId of GROUP_IDS) {
    const { groupState, members } = world.groups.describe(groupId);
    const instanceIds = members.flatMap(({ groupInstanceId }) => groupInstanceId ?? []);
    expect(new Set(instanceIds).size).toBe(instanceIds.length);
    if (groupState !== 'PreparingRebalance') expect(members.length > 0).toBe(!['Empty', 'Dead'].includes(groupState));
    for (const offset of Object.values(world.offsetsOf(groupId))) {
      // A commit that timed out may land all the same.
      expect([[ErrorCode.None], [ErrorCode.CoordinatorNotAvailable]]).toContainEqual(commits[offset].pending.response);
    }
  }
  for (const { name, synced } of clients) expect(['', name]).toContain(String(synced.response?.assignment ?? ''));
}

/** Offsets always match. Membership does once it has come to rest with all its writes stored. */
async function expectReplayToMatch({ world, hasLostAWrite }) {
  const copy = new MemoryPartition(world.log.config);
  copy.batches.push(...world.log.batches);
  const replayed = world.startCoordinator(copy);
  await world.settle();

  for (const groupId of GROUP_IDS) {
    expect(offsetsIn(replayed, groupId)).toEqual(offsetsIn(world.groups, groupId));
    const live = world.groups.describe(groupId);
    const isAtRest = ['Stable', 'Dead'].includes(live.groupState) || (live.groupState === 'Empty' && live.protocolType);
    if (!isAtRest || world.log.hasAppendsInFlight || hasLostAWrite) continue;
    const stored = replayed.describe(groupId);
    // A group that was deleted while it gave out an id lives on unstored, until that id is used or expires.
    if (live.groupState === 'Empty') expect(stored.members).toEqual([]);
    else expect(sortMembers(stored)).toEqual(sortMembers(live));
  }
  replayed.close();
}

async function expectEverythingToDrain({ world }) {
  await world.releaseWrites();
  await world.deleteTopic('orders');
  await world.deleteTopic('refunds');
  await world.advanceMs(3_600_000);
  expect([world.unansweredCount, world.clock.timerCount, world.groups.list().groups]).toEqual([0, 0, []]);
  await world.restart();
  expect(world.groups.list().groups).toEqual([]);
}

function offsetsIn(groups, groupId) {
  return groups.fetchOffsets(groupId, null).topics.toSorted((a, b) => a.name.localeCompare(b.name));
}

function sortMembers(description) {
  return { ...description, members: description.members.toSorted((a, b) => a.memberId.localeCompare(b.memberId)) };
}

test('whatever happens, replay gives the live state, every request is answered and nothing is left over', async () => {
  const actions = [...Object.keys(Simulation.ACTIONS), ...Array(4).fill(['followAll', 'commit']).flat()];
  const steps = fc.array(fc.tuple(fc.constantFrom(...actions), fc.nat(CLIENT_COUNT - 1)), {
    maxLength: 80,
    size: 'max',
  });
  const seenStates = new Set();

  const property = fc.asyncProperty(steps, fc.constantFrom('0', '3000'), async (script, delayMs) => {
    const simulation = new Simulation(await World.create({ 'group.initial.rebalance.delay.ms': delayMs }));
    for (const [action, index] of script) {
      await simulation.step(action, index);
      seenStates.add(simulation.world.stateOf());
    }
    await expectEverythingToDrain(simulation);
  });
  await fc.assert(property, { seed: 11, numRuns: 150 });
  expect(seenStates.size).toBe(5);
});

test('the work of a rebalance and a round of commits grows in proportion to the group', async () => {
  async function measure(memberCount) {
    const world = await World.create();
    await world.createTopic('wide', memberCount * 10);
    const members = Array.from({ length: memberCount }, (_, index) => world.member(`member${index}`));
    // Any walk over the group, or over those who wait in it, starts with one of these.
    const spies = ['values', 'keys'].map((method) => vi.spyOn(Map.prototype, method));
    await world.stableGroup(...members);
    for (const [index, member] of members.entries()) {
      member.heartbeat();
      await member.commit('wide', ...Array.from({ length: 10 }, (_, each) => ({ partitionIndex: index * 10 + each })));
    }
    const walked = spies.map((spy) => [...spy.mock.contexts]);
    vi.restoreAllMocks();

    expect(Object.keys(world.offsetsOf())).toHaveLength(memberCount * 10);
    return walked.flat().reduce((sum, map) => sum + Math.max(map.size, 1), 0);
  }
  expect(await measure(200)).toBeLessThan(4.5 * (await measure(50)));
});

test('metrics count groups, members, rebalances and commits', async () => {
  const world = await World.create();
  const [ada] = await world.stableGroup(world.member('ada'), world.member('bob'));
  await ada.commit('orders', 1n, 2n, 3n);
  await world.member('tool', { groupId: 'audit' }).commit('orders', 1n);

  const values = world.groups.metrics().map(({ name, samples }) => [name, samples.map(({ value }) => value)]);
  expect(Object.fromEntries(values)).toEqual({
    millrace_groups: [1, 0, 0, 1],
    millrace_group_members: [2],
    millrace_group_rebalances_total: [2],
    millrace_group_offset_commits_total: [4],
    millrace_group_partitions_unavailable: [0],
  });
});
