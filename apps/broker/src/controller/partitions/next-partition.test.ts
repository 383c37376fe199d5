import { ErrorCode, randomUuid } from '@millrace/protocol';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decideUnregistration } from '../brokers/registration.ts';
import { TestCluster } from '../testing/cluster.ts';
import { decideIsrAlteration } from './isr-alteration.ts';
import { decideElections } from './leader-election.ts';
import { decideReassignments } from './reassignment.ts';

const NAME = { topic: 'orders', index: 0 };

/** One partition, in a cluster of five. */
function setUp(brokerIds = [1, 2, 3], fencedIds = []) {
  const cluster = new TestCluster({ brokerIds: [1, 2, 3, 4, 5] });
  cluster.fence(...fencedIds);
  const [{ id: topicId }] = cluster.create({ assignments: [{ partitionIndex: 0, brokerIds }] });
  const { image, config } = cluster;
  const key = { topicId, index: 0 };
  const codeOf = (decision) => cluster.commit(decision)[0]?.errorCode ?? ErrorCode.None;
  return {
    cluster,
    key,
    state: () => image.partition(key),
    propose: (...ids) => cluster.proposeIsr(image.partition(key), ids),
    configure: (values) => cluster.configure(topicId, values),
    elect: (election) => codeOf(decideElections(image, config, [NAME], election)),
    move: (replicas) => codeOf(decideReassignments(image, config, [{ ...NAME, replicas }])),
    stopInTurn: (...ids) => ids.forEach((id) => cluster.fence(id)),
  };
}

describe('elections', () => {
  test('the last two to leave stay eligible, and the first to leave does not', () => {
    const { cluster, state, stopInTurn } = setUp();
    stopInTurn(1);
    expect(state()).toMatchObject({ leaderId: 2, isr: [2, 3], elr: [], leaderEpoch: 1, partitionEpoch: 1 });
    stopInTurn(3, 2);
    expect(state()).toMatchObject({ leaderId: -1, isr: [], elr: [3, 2], leaderEpoch: 2, partitionEpoch: 3 });
    cluster.unfence(1);
    expect(state()).toMatchObject({ leaderId: -1, partitionEpoch: 3 });
    cluster.register(3);
    cluster.unfence(3);
    expect(state()).toMatchObject({ leaderId: 3, isr: [3], elr: [2], leaderEpoch: 3 });
  });

  test.each([
    ['the ISR grows', ({ propose }) => propose(1, 2)],
    ['the minimum is lowered', ({ configure }) => configure({ 'min.insync.replicas': '1' })],
  ])('the ELR is emptied when %s', (_, act) => {
    const world = setUp();
    world.propose(1);
    expect(world.state().elr).toEqual([2, 3]);
    act(world);
    expect(world.state().elr).toEqual([]);
  });

  test('a new partition counts its fenced replicas as eligible only below the minimum', () => {
    expect(setUp([1, 2, 3], [1]).state()).toMatchObject({
      leaderId: 2,
      isr: [2, 3],
      elr: [],
      leaderEpoch: 0,
      partitionEpoch: 0,
    });
    expect(setUp([1, 2, 3], [1, 2]).state()).toMatchObject({ leaderId: 3, isr: [3], elr: [1, 2] });
  });

  test('a broker that lost the last copy must be unregistered before it returns, and is then not elected', () => {
    const { cluster, state, elect } = setUp([1]);
    cluster.fence(1);
    expect(cluster.register(1, { directoryIds: [randomUuid()] })).toMatchObject({
      errorCode: ErrorCode.LogDirNotFound,
    });
    expect(state()).toMatchObject({ elr: [1] });

    cluster.commit(decideUnregistration(cluster.image, cluster.config, 1));
    cluster.register(1, { directoryIds: [randomUuid()] });
    expect(elect('unclean')).toBe(ErrorCode.EligibleLeadersNotAvailable);
    cluster.unfence(1);
    expect(state()).toMatchObject({ leaderId: -1, isr: [], elr: [] });
    expect([elect('unclean'), elect('unclean')]).toEqual([ErrorCode.None, ErrorCode.ElectionNotNeeded]);
  });

  test('a broker that lost writes is elected only as the last candidate', () => {
    const { cluster, key, state, stopInTurn } = setUp();
    stopInTurn(3, 2, 1);
    cluster.unfence(1, [key]);
    expect(state()).toMatchObject({ leaderId: -1, elr: [2] });
    cluster.unfence(2, [key]);
    expect(state()).toMatchObject({ leaderId: 2, elr: [] });
  });

  test('allowing unclean elections elects a survivor, and forgets the ELR', () => {
    const { cluster, state, configure, stopInTurn } = setUp();
    stopInTurn(3, 2, 1);
    cluster.unfence(3);
    configure({ 'unclean.leader.election.enable': 'true' });
    expect(state()).toMatchObject({ leaderId: 3, isr: [3], elr: [] });
  });

  test('the preferred replica leads again once it is in sync', () => {
    const { cluster, state, propose, elect } = setUp();
    cluster.register(1);
    cluster.unfence(1);
    expect(elect('preferred')).toBe(ErrorCode.PreferredLeaderNotAvailable);
    propose(2, 3, 1);
    expect(state().leaderId).toBe(2);
    expect([elect('preferred'), elect('preferred')]).toEqual([ErrorCode.None, ErrorCode.ElectionNotNeeded]);
    expect(state()).toMatchObject({ leaderId: 1, leaderEpoch: 2 });
  });
});

describe('a proposed ISR', () => {
  function alter(change) {
    const { cluster, state, propose } = setUp([1, 2, 3, 5], [5]);
    propose(1, 2);
    const member = (brokerId) => ({ brokerId, brokerEpoch: cluster.image.brokers.get(brokerId).brokerEpoch });
    const { sender = member(1), ...edits } = change(member);
    const item = { ...state(), isr: [1, 2, 3].map(member), ...edits };
    return decideIsrAlteration(cluster.image, cluster.config, { ...sender, partitions: [item, item] }).records;
  }

  test('is granted once', () => {
    expect(alter(() => ({}))).toMatchObject([{ isr: [1, 2, 3], partitionEpoch: 2, leaderEpoch: 0 }]);
  });

  test.each([
    ['an earlier process', (member) => ({ isr: [member(1), { brokerId: 3, brokerEpoch: 0 }] })],
    ['a broker without a replica', (member) => ({ isr: [1, 2, 4].map(member) })],
    ['a fenced broker', (member) => ({ isr: [1, 5].map(member) })],
    ['a broker twice', (member) => ({ isr: [1, 1].map(member) })],
    ['no leader', (member) => ({ isr: [2, 3].map(member) })],
  ])('with %s gets the old ISR at a new epoch', (_, change) => {
    expect(alter(change)).toMatchObject([{ isr: [1, 2], partitionEpoch: 2 }]);
  });

  test.each([
    ['an old partition epoch', () => ({ partitionEpoch: 0 })],
    ['another leader epoch', () => ({ leaderEpoch: 1 })],
    ['an unknown partition', () => ({ index: 1 })],
    ['a follower', (member) => ({ sender: member(2) })],
    ["the leader's earlier process", () => ({ sender: { brokerId: 1, brokerEpoch: 0 } })],
  ])('from %s is ignored', (_, change) => {
    expect(alter(change)).toEqual([]);
  });
});

describe('a reassignment', () => {
  test('ends with the last new replica, and moves the leader', () => {
    const { state, propose, move } = setUp();
    move([4, 5, 3]);
    propose(1, 2, 3, 4);
    expect(state()).toMatchObject({ replicas: [4, 5, 3, 1, 2], movingFrom: [1, 2, 3], leaderId: 1 });
    propose(1, 2, 3, 4, 5);
    expect(state()).toMatchObject({ replicas: [4, 5, 3], isr: [3, 4, 5], movingTo: [], leaderId: 4, leaderEpoch: 1 });
  });

  test('does not drop an eligible replica that holds the only other copy', () => {
    const { state, propose, move } = setUp();
    propose(1, 3);
    propose(1);
    move([1, 2]);
    expect(state()).toMatchObject({ replicas: [1, 2, 3], isr: [1], elr: [3] });
    propose(1, 2);
    expect(state()).toMatchObject({ replicas: [1, 2], isr: [1, 2], elr: [] });
  });

  test('that drops a replica starts a new leader epoch, though the leader stays', () => {
    const { state, move } = setUp();
    move([1, 2]);
    expect(state()).toMatchObject({ replicas: [1, 2], leaderId: 1, leaderEpoch: 1 });
  });

  test('that only removes waits until enough of the others are in sync', () => {
    const { state, propose, move } = setUp();
    propose(1, 3);
    move([1, 2]);
    expect(state()).toMatchObject({ replicas: [1, 2, 3], isr: [1, 3] });
    propose(1, 3, 2);
    expect(state()).toMatchObject({ replicas: [1, 2], isr: [1, 2] });
  });

  test('keeps the smaller minimum until it ends', () => {
    const { state, propose, move } = setUp([1]);
    move([1, 2, 3]);
    expect(state().minIsr).toBe(1);
    propose(1, 2, 3);
    expect(state().minIsr).toBe(2);
  });

  test('can be replaced and cancelled, but not at the cost of the replicas in sync', () => {
    const { state, propose, move } = setUp([1, 2]);
    expect(move(null)).toBe(ErrorCode.NoReassignmentInProgress);
    move([3, 4]);
    propose(1, 3);
    move([5, 2]);
    expect(state()).toMatchObject({ replicas: [5, 2, 1, 3], movingFrom: [1, 2] });
    expect(move(null)).toBe(ErrorCode.InvalidReplicaAssignment);
    propose(1, 3, 2);
    expect(move(null)).toBe(ErrorCode.None);
    expect(state()).toMatchObject({ replicas: [1, 2], isr: [1, 2], movingFrom: [], movingTo: [] });
  });

  test.each([[[]], [[1, 1]], [[9]]])('to %j is refused', (replicas) => {
    expect(setUp().move(replicas)).toBe(ErrorCode.InvalidReplicaAssignment);
  });
});

test('whoever may be elected holds every committed record', () => {
  const id = fc.integer({ min: 1, max: 5 });
  const ids = fc.uniqueArray(id, { minLength: 1, maxLength: 4 });
  const action = fc.constantFrom(
    'fence',
    'unfence',
    'unfence',
    'restart',
    'wipe',
    'join',
    'join',
    'shrink',
    'move',
    'cancel',
    'minimum',
    'prefer',
  );

  const property = fc.property(
    ids,
    fc.array(fc.tuple(action, id, ids), { minLength: 40, maxLength: 80 }),
    (first, steps) => {
      const { cluster, state, propose, configure, elect, move } = setUp(first);
      const isFenced = (brokerId) => cluster.image.brokers.get(brokerId).isFenced;
      // The brokers that hold all below the high watermark.
      let holders = new Set(first);
      for (const [name, brokerId, target] of steps) {
        const before = state();
        const { leaderId, isr, replicas } = before;
        const mayFollow =
          leaderId !== -1 && brokerId !== leaderId && replicas.includes(brokerId) && !isFenced(brokerId);
        const actions = {
          fence: () => cluster.fence(brokerId),
          unfence: () => cluster.unfence(brokerId),
          restart: () => cluster.register(brokerId),
          wipe: () => cluster.register(brokerId, { directoryIds: [randomUuid()] }) ?? holders.delete(brokerId),
          join: () => mayFollow && (holders.add(brokerId), propose(...new Set([...isr, brokerId]))),
          shrink: () => mayFollow && propose(...isr.filter((other) => other !== brokerId)),
          move: () => move(target),
          cancel: () => move(null),
          minimum: () => configure({ 'min.insync.replicas': String(target.length) }),
          prefer: () => elect('preferred'),
        };
        actions[name]();

        const after = state();
        holders = new Set(after.replicas.filter((replica) => holders.has(replica)));
        expect([...after.isr, ...after.elr].filter((candidate) => !holders.has(candidate))).toEqual([]);
        expect(after.isr.filter((member) => isFenced(member) || after.elr.includes(member))).toEqual([]);
        expect(after.isr.includes(after.leaderId)).toBe(after.isr.length > 0);
        const dropsReplica = before.replicas.some((replica) => !after.replicas.includes(replica));
        expect(after.leaderEpoch - before.leaderEpoch).toBe(Number(after.leaderId !== leaderId || dropsReplica));
        expect(after.partitionEpoch - before.partitionEpoch).toBe(Number(after !== before));
        const hasCandidate = (partition) => partition.isr.length + partition.elr.length > 0;
        const hasShrunk = after.isr.length < Math.min(isr.length, after.minIsr);
        expect({
          isNeedlesslyOffline: after.isr.length === 0 && !after.elr.every(isFenced),
          lostLastCandidate: name !== 'wipe' && hasCandidate(before) && !hasCandidate(after),
          fellBelowMinimum: ['move', 'cancel', 'join'].includes(name) && hasShrunk,
        }).toEqual({ isNeedlesslyOffline: false, lostLastCandidate: false, fellBelowMinimum: false });
        // The leader commits another record whenever it may.
        if (after.isr.length >= after.minIsr) holders = new Set(after.isr);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 150 });
});
