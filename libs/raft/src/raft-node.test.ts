import { describe, expect, test } from 'vitest';
import { RaftNode } from './index.ts';
import { Cluster } from './testing/cluster.ts';

function elect(cluster: Cluster, withinMs: number, formerId?: number) {
  cluster.clock.advance(withinMs, () => (cluster.leaderId ?? formerId) !== formerId);
  expect(cluster.leaderId ?? formerId).not.toBe(formerId);
  return cluster.leaderId!;
}

function formed(seed = 1, ids = [1, 2, 3]) {
  const cluster = new Cluster(seed, ids, { maxBytes: 20 });
  cluster.start(...ids);
  const leader = elect(cluster, 3000);
  cluster.clock.advance(1000 + cluster.random.below(500));
  const [ada, bob] = ids.filter((id) => id !== leader) as [number, number];
  return { cluster, leader, ada, bob };
}

function write(cluster: Cluster, text: string) {
  const appended = cluster.call(cluster.leaderId!, (node) => node.propose([Buffer.from(text)]));
  cluster.clock.advance(30);
  return appended;
}

const epochOf = (cluster: Cluster, id: number) => cluster.process(id).leadership!.epoch;
const dataOf = (cluster: Cluster, id: number) =>
  cluster.process(id).applied.flatMap((entry) => entry.split(' data ').slice(1));
const seatsOf = (cluster: Cluster, id: number) => cluster.process(id).node.voters.map((voter) => voter.directoryId);
const SEEDS = Array.from({ length: 30 }, (_, seed) => seed);

describe('a quiet quorum', () => {
  test('a quorum of one leads at once, is ready after one sync and sets no timer', () => {
    const node = new RaftNode(
      new Cluster(1, [1]).machine(1).options,
      { hardState: null, snapshot: null, entries: [] },
      0,
    );
    const first = node.ready(0);
    expect(first.leadership).toEqual({ epoch: 1, leader: { id: 1, address: '1' }, ready: false });
    expect(node.propose([Buffer.from('early')])).toEqual({ ok: false, refusal: 'not-ready' });

    node.persisted(first.write!.sequence);
    const second = node.ready(0);
    expect(second.committed.map(({ kind }) => kind)).toEqual(['voters', 'leader']);
    expect(second.leadership?.ready).toBe(true);
    expect(node.nextDeadlineMs()).toBeNull();
    expect(node.propose([Buffer.alloc(2 ** 20 + 1)])).toEqual({ ok: false, refusal: 'too-large' });
  });

  test('followers apply a write without waiting out their poll, and then hardly wake', () => {
    const { cluster, leader, ada, bob } = formed();
    write(cluster, 'a');
    expect([leader, ada, bob].map((id) => dataOf(cluster, id))).toEqual([['a'], ['a'], ['a']]);

    cluster.process(ada).wakeCount = cluster.process(leader).wakeCount = 0;
    cluster.clock.advance(10_000);
    expect(cluster.process(ada).wakeCount).toBeLessThanOrEqual(21);
    expect(cluster.process(leader).wakeCount).toBeLessThanOrEqual(84);
  });
});

describe('failover', () => {
  test('a dead leader is replaced within 300 ms by one election', () => {
    for (const seed of SEEDS) {
      const { cluster, leader, ada } = formed(seed, seed % 2 ? [1, 2, 3] : [1, 2, 3, 4, 5]);
      const epoch = epochOf(cluster, ada);
      cluster.crash(leader);
      expect(epochOf(cluster, elect(cluster, 300))).toBe(epoch + 1);
    }
  });

  test('a frozen leader is replaced within 3 s, but a stall of a second changes nothing', () => {
    for (const seed of SEEDS) {
      const { cluster, leader } = formed(seed);
      const epoch = epochOf(cluster, leader);
      cluster.pause(leader, 1000);
      cluster.clock.advance(4000);
      expect([cluster.leaderId, epochOf(cluster, leader)]).toEqual([leader, epoch]);

      cluster.pause(leader, 60_000);
      elect(cluster, 3000, leader);
    }
  });

  test('a leader whose disk hangs gives up the lead, unless it is the only voter', () => {
    const [{ cluster, leader, ada }, { cluster: lone }] = [formed(), formed(1, [1])];
    for (const each of [cluster, lone]) {
      each.process(each.leaderId!).isDiskHung = true;
      write(each, 'a');
      each.clock.advance(5000);
    }
    expect(cluster.leaderId).toBe(leader);
    const successor = elect(cluster, 1500, leader);
    for (const each of [cluster, lone]) each.clock.advance(20_000);
    write(cluster, 'b');
    expect([cluster.leaderId, dataOf(cluster, ada), lone.leaderId]).toEqual([successor, ['a', 'b'], 1]);
  });

  test('a follower that cannot reach the leader does not unseat it', () => {
    const { cluster, leader, ada } = formed();
    const epoch = epochOf(cluster, leader);
    cluster.cuts.add(`${ada}>${leader}`);
    cluster.clock.advance(20_000);
    expect([cluster.leaderId, epochOf(cluster, ada)]).toEqual([leader, epoch]);
  });

  test('a leader that is cut off steps down, and what it took meanwhile is dropped', () => {
    const { cluster, leader } = formed();
    cluster.isolate(leader);
    write(cluster, 'lost');
    cluster.clock.advance(3100);
    expect(cluster.process(leader).leadership?.leader).toBeNull();

    write(cluster, 'kept');
    cluster.cuts.clear();
    cluster.clock.advance(3000);
    expect(dataOf(cluster, leader)).toEqual(['kept']);
  });

  test('copies of an entry from an earlier epoch do not commit it', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.isolate(leader);
    write(cluster, 'old');
    cluster.crash(ada);
    cluster.crash(leader);
    cluster.cuts.clear();
    cluster.start(leader);
    const describe = () => cluster.call(leader, (node, nowMs) => node.describe(nowMs));
    const copiesOfOld = () => describe()?.voters.filter(({ endOffset }) => (endOffset ?? 0) >= 3).length;
    // Answers have room for one entry, so Bob reports the old entry before he has the new leader's own.
    expect(cluster.clock.advance(5000, () => copiesOfOld() === 2)).toBe(true);
    expect(describe()).toMatchObject({ commitOffset: 0 });
    cluster.clock.advance(50);
    expect(dataOf(cluster, bob)).toEqual(['old']);
  });

  test('leadership goes to a voter that has the whole log', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.crash(ada);
    cluster.call(leader, (node, nowMs) => {
      node.propose([Buffer.from('before')]);
      expect(node.transferLeadership(nowMs)).toBeNull();
      expect(node.propose([Buffer.from('during')])).toEqual({ ok: false, refusal: 'transferring' });
    });
    expect(elect(cluster, 80, leader)).toBe(bob);
    expect(dataOf(cluster, bob)).toEqual(['before']);
  });
});

describe('identity', () => {
  test('a quorum forms only when every initial voter is there', () => {
    const cluster = new Cluster(1, [1, 2, 3]);
    cluster.start(1, 2);
    cluster.clock.advance(10_000);
    expect(cluster.safety.history).toEqual([]);
    cluster.start(3);
    expect(seatsOf(cluster, elect(cluster, 1000))).toEqual(['disk-1', 'disk-2', 'disk-3']);
  });

  test('forming survives the death of the founder at any moment', () => {
    for (const seed of SEEDS) {
      const cluster = new Cluster(seed, [1, 2, 3]);
      cluster.start(1, 2, 3);
      const founder = () => cluster.runningIds.find((id) => cluster.process(id).node.voters.length > 0);
      cluster.clock.advance(3000, () => founder() !== undefined);
      const founderId = founder()!;
      if (seed % 2) cluster.isolate(founderId);
      cluster.clock.advance(seed >> 1);
      cluster.crash(founderId);
      cluster.cuts.clear();
      cluster.clock.advance(3000);
      cluster.start(founderId);
      cluster.clock.advance(3000);
      write(cluster, 'a');
      expect([1, 2, 3].map((id) => dataOf(cluster, id))).toEqual([['a'], ['a'], ['a']]);
    }
  });

  test('a node that lost its disk catches up from a snapshot and gets its seat back', () => {
    const { cluster, leader, ada } = formed();
    write(cluster, 'a');
    cluster.compact(leader);
    cluster.install(ada);
    cluster.start(ada);
    cluster.clock.advance(3000);
    expect(dataOf(cluster, ada)).toEqual(['a']);
    expect(seatsOf(cluster, leader)).toEqual([1, 2, 3].map((id) => (id === ada ? 'disk-4' : `disk-${id}`)));
  });

  test('a node that lost its disk does not help a stale voter undo a commit', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.crash(bob);
    write(cluster, 'precious');
    cluster.crash(leader);
    cluster.install(ada);
    cluster.start(ada, bob);
    cluster.clock.advance(20_000);
    expect(cluster.leaderId).toBeUndefined();

    cluster.start(leader);
    cluster.clock.advance(3000);
    expect(dataOf(cluster, bob)).toEqual(['precious']);
  });

  test('two blank voters form no new cluster, whether the third is up or not', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.crash(leader);
    for (const id of [ada, bob]) cluster.install(id);
    cluster.start(ada, bob);
    cluster.clock.advance(10_000);
    cluster.start(leader);
    cluster.clock.advance(10_000);
    expect([cluster.leaderId, seatsOf(cluster, ada), seatsOf(cluster, bob)]).toEqual([undefined, [], []]);
  });

  test('a node of another cluster is told to stop, and the others only warned', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.install(ada, { clusterId: 'other' });
    cluster.start(ada);
    cluster.clock.advance(3000);
    const verdicts = (id: number) => new Set(cluster.process(id).foreignClusters.map(({ fatal }) => fatal));
    expect(verdicts(ada)).toContain(true);
    expect([verdicts(leader), verdicts(bob)]).toEqual([new Set([false]), new Set([false])]);
    expect(cluster.process(ada).applied).toEqual([]);
    expect(cluster.leaderId).toBe(leader);
  });

  test('voters go on when the one address that they joined through has founded another cluster', () => {
    const { cluster } = formed(1, [1]);
    for (const id of [2, 3]) {
      cluster.install(id, { initialVoters: [], bootstrapAddresses: ['1'] });
      cluster.start(id);
      cluster.clock.advance(200);
      cluster.call(1, (node, nowMs) => node.addVoter({ id, directoryId: `disk-${id}`, address: String(id) }, nowMs));
      cluster.clock.advance(200);
    }
    cluster.crash(2);
    const { options, disk } = cluster.machine(2);
    const node = new RaftNode(options, disk, 0);
    const probe = node.ready(100).requests.find(({ address }) => address === '1')!;
    const stranger = { clusterId: 'new', from: { id: 1, directoryId: 'blank' }, epoch: 1, leader: null };
    node.handleResponse(probe.requestId, { ...stranger, kind: 'refused', reason: 'foreign-cluster' }, 100);
    expect(node.ready(100).foreignClusters).toMatchObject([{ address: '1', fatal: false }]);
  });
});

describe('membership', () => {
  test('an observer finds the leader through a follower, and its copy counts for nothing', () => {
    const { cluster, leader, ada, bob } = formed();
    cluster.install(4, { initialVoters: [], bootstrapAddresses: [String(ada)] });
    cluster.start(4);
    cluster.clock.advance(200);
    write(cluster, 'a');
    expect(dataOf(cluster, 4)).toEqual(['a']);
    expect(cluster.call(leader, (node, nowMs) => node.describe(nowMs))).toMatchObject({
      leaderId: leader,
      commitOffset: 3,
      voters: [{ endOffset: 3 }, { endOffset: 3 }, { endOffset: 3 }],
      observers: [{ id: 4, endOffset: 3 }],
    });

    for (const id of [ada, bob]) cluster.crash(id);
    write(cluster, 'b');
    expect(dataOf(cluster, leader)).toEqual(['a']);
  });

  test('a change of voters that never commits is undone', () => {
    const { cluster, leader, ada } = formed();
    cluster.isolate(leader);
    cluster.call(leader, (node) => node.removeVoter(ada));
    expect(seatsOf(cluster, leader)).toHaveLength(2);
    cluster.clock.advance(4000);
    cluster.cuts.clear();
    cluster.clock.advance(3000);
    expect(seatsOf(cluster, leader)).toHaveLength(3);
  });

  test('voters are added once caught up, one at a time, and the leader can remove itself', () => {
    const { cluster, leader } = formed(1, [1]);
    cluster.install(2);
    const add = () =>
      cluster.call(1, (node, nowMs) => node.addVoter({ id: 2, directoryId: 'disk-2', address: '2' }, nowMs));
    const remove = (id: number) => cluster.call(1, (node) => node.removeVoter(id));
    expect(remove(1)).toEqual({ ok: false, refusal: 'last-voter' });
    expect(add()).toEqual({ ok: false, refusal: 'not-caught-up' });

    cluster.start(2);
    cluster.clock.advance(200);
    expect(add().ok).toBe(true);
    expect(remove(1)).toEqual({ ok: false, refusal: 'change-in-progress' });
    cluster.clock.advance(50);
    expect(add()).toEqual({ ok: false, refusal: 'already-voter' });

    expect(remove(1).ok).toBe(true);
    expect(elect(cluster, 100, leader)).toBe(2);
    expect(seatsOf(cluster, 2)).toEqual(['disk-2']);
  });
});
