import { readWholeFile, StorageError, SyncError } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { StartupError } from '@millrace/service';
import { describe, expect, test, vi } from 'vitest';
import { NotLeaderError } from '../controller/metadata-log.ts';
import { QuorumWorld } from './testing/quorum-world.ts';

const THREE = { 'controller.quorum.voters': '1@a:1,2@b:2,3@c:3' };
const listeningOn = (port) => ({ listeners: `PLAINTEXT://a:9092,CONTROLLER://a:${port}` });
const joining = (port, seed) => ({ ...listeningOn(port), 'controller.quorum.bootstrap.servers': `a:${seed}` });
const dataOf = (clusterId) => ({ path: '/data', identity: { clusterId } });
const buffers = (texts) => texts.map((text) => Buffer.from(text));

async function append(world, ...texts) {
  await world.run((await world.leader()).quorum.append(buffers(texts)));
}

async function join(world, nodeId, options) {
  const member = await world.start(nodeId, options);
  await world.run(member.quorum.whenJoined());
  return member;
}

async function startThree() {
  const world = new QuorumWorld();
  for (const nodeId of [1, 2, 3]) await world.start(nodeId, { properties: THREE });
  await append(world, 'first');
  const leader = await world.leader();
  const leaderId = leader.quorum.leader.nodeId;
  return { world, leader, leaderId, followerIds: [1, 2, 3].filter((nodeId) => nodeId !== leaderId) };
}

describe('a quorum of one', () => {
  test('starts, commits and resigns without time passing, and then sleeps', async () => {
    const world = new QuorumWorld();
    const startMs = world.clock.now();
    const { quorum, applied } = await join(world, 1);
    await append(world, 'a', 'b');
    await quorum.resign();

    expect([applied, world.clock.now()]).toEqual([['a', 'b'], startMs]);
    expect(world.clock.runNext(startMs + 59_000)).toBe(false);
  });

  test('keeps its id and all that it acknowledged through a power loss at any step', async () => {
    const world = new QuorumWorld();
    const disk = world.disk();
    const known = { clusterId: undefined, texts: [] };
    const crashes = [];
    disk.onStep = () => crashes.push({ survivor: disk.afterCrash('power'), ...structuredClone(known) });
    const { quorum, applied } = await join(world, 1, { disk });
    known.clusterId = quorum.clusterId;
    for (const text of 'abcd') {
      await append(world, text);
      known.texts.push(text);
      if (text === 'b') quorum.compact(buffers(applied));
    }

    expect(crashes.length).toBeGreaterThan(30);
    for (const { survivor, clusterId, texts } of crashes) {
      const next = await join(new QuorumWorld(2), 1, { disk: survivor, dataOwner: clusterId && dataOf(clusterId) });
      expect([texts, ['a', 'b', 'c', 'd'].slice(0, texts.length + 1)]).toContainEqual(next.applied);
    }
  });

  test('does not found a cluster beside the data of an old one, however often it is started', async () => {
    const world = new QuorumWorld();
    const options = { disk: world.disk(), dataOwner: dataOf('old') };
    const message = /\/data belongs to cluster old, .*__cluster_metadata is empty. Check log.dirs and metadata.log.dir/;
    await expect(world.start(1, options)).rejects.toThrow(message);
    await expect(world.start(1, options)).rejects.toThrow(message);
  });

  test("refuses another cluster's data, and another cluster.id", async () => {
    const world = new QuorumWorld();
    await join(world, 1, { properties: { 'cluster.id': 'ours' } });
    const disk = await world.kill(1);
    await expect(world.start(1, { disk, dataOwner: dataOf('theirs') })).rejects.toThrow('belongs to cluster ours');
    await expect(world.start(1, { disk, properties: { 'cluster.id': 'theirs' } })).rejects.toThrow(
      'cluster.id is theirs',
    );
  });

  test('starts and commits on a full disk, and stops clearly when the reserve is used up too', async () => {
    const world = new QuorumWorld();
    await join(world, 1);
    await world.wait(1000);
    const stopped = world.members.get(1).disk.afterCrash('process');
    const checkpointBytes = stopped.sizeOf('/data/__cluster_metadata/checkpoint');
    await world.kill(1);

    // Whichever write is the first to find the disk full, the reserve must serve it.
    for (let freeBytes = 0; freeBytes < checkpointBytes + 600; freeBytes += 20) {
      const disk = stopped.afterCrash('process');
      disk.capacityBytes = disk.usedBytes + freeBytes;
      const { quorum, applied, warnings } = await join(world, 1, { disk });
      quorum.compact([]);
      await append(world, 'delete a topic');
      quorum.compact([Buffer.alloc(2 << 20)]);
      await append(world, 'and another');
      expect(applied).toEqual(['delete a topic', 'and another']);
      expect(warnings.join()).toContain('no room for a snapshot');

      await expect(world.run(quorum.append([Buffer.alloc(1 << 20), Buffer.alloc(1 << 20)]))).rejects.toThrow(
        StorageError,
      );
      expect(await quorum.failed).toBeInstanceOf(StartupError);
      expect((await quorum.failed).message).toMatch(/Cannot write the metadata in \/data.*Make room/);
      await world.run(Promise.allSettled([quorum.close()]));
    }
  });

  test('does not go on alone when it is told to be a later voter of a larger quorum', async () => {
    const world = new QuorumWorld();
    const disk = world.disk();
    const { quorum } = await join(world, 2, { disk });
    await world.run(quorum.close());
    await expect(world.start(2, { properties: THREE, disk })).rejects.toThrow('of this node alone');
  });

  test('acknowledges nothing after a failed sync', async () => {
    const world = new QuorumWorld();
    const { quorum, disk, applied } = await join(world, 1);
    disk.failsSyncs = true;

    await expect(append(world, 'lost')).rejects.toThrow(StorageError);
    expect(await quorum.failed).toBeInstanceOf(SyncError);
    await world.run(quorum.close());
    expect(applied).toEqual([]);
  });

  test('moves to another port, gains a voter and leaves it in charge', async () => {
    const world = new QuorumWorld();
    await join(world, 1, { properties: listeningOn(99) });
    const { quorum: first } = await join(world, 1, { disk: await world.kill(1), properties: joining(1, 1) });
    const { quorum: second, disk } = await join(world, 2, { properties: joining(2, 1) });
    await world.run(second.standForVoter());
    expect(String(readWholeFile(disk, '/data/meta.properties'))).toContain(second.replicaKey.directoryId);

    const add = (address) => world.run(first.voterChanges.add({ ...second.replicaKey, address }, 1000));
    expect(await add('a:3')).toMatchObject({ errorMessage: 'No controller answers at a:3.' });
    expect(await add('a:1')).toMatchObject({ errorCode: ErrorCode.InvalidVoterKey });
    expect(await add('a:2')).toBeUndefined();
    expect(await add('a:2')).toMatchObject({ errorCode: ErrorCode.DuplicateVoter });
    await world.run(first.resign());
    await world.until(() => second.leader?.nodeId === 2);
    expect(second.describe().voters.map(({ address }) => address)).toEqual(['a:1', 'a:2']);
    expect(disk.sizeOf('/data/meta.properties')).toBeUndefined();

    expect(await world.run(second.voterChanges.remove(first.replicaKey))).toBeUndefined();
    expect(await world.run(second.voterChanges.remove(second.replicaKey))).toMatchObject({
      errorMessage: 'The last voter cannot be removed.',
    });
  });
});

describe('a quorum of three', () => {
  test('outlives its leader, which then catches up from a snapshot', async () => {
    const { world, leaderId } = await startThree();
    const disk = await world.kill(leaderId);
    await append(world, 'second');
    const { quorum, applied } = await world.leader();
    quorum.compact(buffers(applied));
    await append(world, 'third');

    expect((await join(world, leaderId, { disk, properties: THREE })).applied).toEqual(['first', 'second', 'third']);
  });

  test('only its leader appends, and only with a majority', async () => {
    const { world, leader, followerIds } = await startThree();
    await expect(world.members.get(followerIds[0]).quorum.append(buffers(['no']))).rejects.toThrow(NotLeaderError);
    for (const nodeId of followerIds) await world.kill(nodeId);

    await expect(append(world, 'alone')).rejects.toThrow(NotLeaderError);
    expect([leader.applied, leader.quorum.leader]).toEqual([['first'], undefined]);
  });

  test('a leader that resigns has a successor, or waits a second for one', async () => {
    const { world, leader, leaderId } = await startThree();
    await world.run(leader.quorum.resign());
    expect([1, 2, 3].filter((nodeId) => nodeId !== leaderId)).toContain(leader.quorum.leader.nodeId);

    const { quorum } = await world.leader();
    for (const nodeId of [1, 2, 3]) if (nodeId !== quorum.leader.nodeId) await world.kill(nodeId);
    const startMs = world.clock.now();
    await world.run(quorum.resign());
    expect(world.clock.now() - startMs).toBe(1000);
  });

  test('a voter that lost its metadata rejoins, and gets its vote back', async () => {
    const { world, leader, followerIds } = await startThree();
    await world.kill(followerIds[0]);
    const options = { properties: THREE, dataOwner: dataOf(leader.quorum.clusterId) };
    const { applied } = await join(world, followerIds[0], options);
    await world.wait(5000);
    await world.kill(followerIds[1]);

    await append(world, 'second');
    await world.until(() => applied.length === 2);
    expect(applied).toEqual(['first', 'second']);
  });

  test('does not form anew while one voter has the data of an old cluster', async () => {
    const world = new QuorumWorld();
    for (const nodeId of [1, 2]) await world.start(nodeId, { properties: THREE });
    const { warnings } = await world.start(3, { properties: THREE, dataOwner: dataOf('old') });
    await world.wait(20_000);

    expect([...world.members.values()].map(({ quorum }) => quorum.voterCount)).toEqual([0, 0, 0]);
    expect(warnings.join()).toContain('check metadata.log.dir');
  });

  test('a node of another cluster stops, and the quorum goes on', async () => {
    const { world } = await startThree();
    const properties = { ...THREE, 'process.roles': 'broker' };
    const { quorum } = await world.start(4, { properties, dataOwner: dataOf('other') });

    const error = await world.run(quorum.failed);
    expect(error).toBeInstanceOf(StartupError);
    expect(error.message).toContain('This node belongs to cluster other, but the controller at');
    await append(world, 'second');
  });

  test('a voter cannot come back without its controller listener', async () => {
    const { world, leaderId } = await startThree();
    await expect(world.start(leaderId, { disk: await world.kill(leaderId) })).rejects.toThrow('is one of the voters');
  });

  test('a leader with a slow disk removes itself, and answers before anyone hears of a change', async () => {
    const { world, leader, leaderId } = await startThree();
    const slowDisk = vi.spyOn(leader.disk, 'completeOne').mockReturnValue(false);
    const removal = leader.quorum.voterChanges.remove(leader.quorum.replicaKey);
    await world.wait(200);
    slowDisk.mockRestore();

    expect(await world.run(removal)).toBeUndefined();
    for (const { quorum } of world.members.values()) expect(quorum.leader.nodeId).toBe(leaderId);
    await world.wait(1000);
    expect(await world.leader()).not.toBe(leader);
  });

  test('a voter that the majority depends on is not removed', async () => {
    const { world, leader, followerIds } = await startThree();
    const [dead, alive] = followerIds.map((nodeId) => world.members.get(nodeId).quorum.replicaKey);
    await world.kill(dead.id);
    await world.wait(3000);
    const remove = (key) => world.run(leader.quorum.voterChanges.remove(key));

    expect(await remove({ ...dead, directoryId: 'other' })).toMatchObject({ errorCode: ErrorCode.VoterNotFound });
    expect(await remove(alive)).toMatchObject({ errorCode: ErrorCode.InvalidRequest });
    expect([await remove(dead), leader.quorum.voterCount]).toEqual([undefined, 2]);
  });
});

test('nodes with several bootstrap servers found nothing, and say what to set', async () => {
  const world = new QuorumWorld();
  const properties = { 'controller.quorum.bootstrap.servers': 'a:1,a:2' };
  for (const nodeId of [1, 2]) await world.start(nodeId, { properties: { ...properties, ...listeningOn(nodeId) } });
  await world.wait(20_000);

  for (const { quorum, warnings } of world.members.values()) {
    expect([quorum.voterCount, warnings]).toEqual([0, [expect.stringContaining('set controller.quorum.voters')]]);
  }
});
