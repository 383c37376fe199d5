import { LockedDirectory, readWholeFile } from '@millrace/log';
import { silentLogger } from '@millrace/service';
import { expect, test } from 'vitest';
import { QuorumStorage } from './quorum-storage.ts';
import { QuorumWorld } from './testing/quorum-world.ts';

const SEGMENT = '/meta/__cluster_metadata-0/00000000000000000000.log';
const voters = [{ id: 1, directoryId: 'one', address: 'a:1' }];
const entries = (epoch, from, to) =>
  Array.from({ length: to - from }, (_, index) => {
    const offset = from + index;
    return { offset, epoch, kind: 'data', data: Buffer.from(`entry ${offset}`) };
  });
const snapshot = (epoch, endOffset) => ({ epoch, endOffset, clusterId: 'c', voters, chunks: [Buffer.from('state')] });
const hardState = (epoch) => ({ epoch, votedFor: epoch % 2 ? { id: 2, directoryId: 'two' } : null });

const WRITES = [
  {
    hardState: hardState(1),
    entries: [
      { offset: 0, epoch: 1, kind: 'voters', clusterId: 'c', voters },
      { offset: 1, epoch: 1, kind: 'leader', leaderId: 1 },
      ...entries(1, 2, 6),
    ],
  },
  { hardState: hardState(2), truncateTo: 4, entries: entries(2, 4, 8) },
  { snapshot: snapshot(1, 3), isCompaction: true, entries: entries(2, 8, 9) },
  // A leader's snapshots, which end within the log and beyond it.
  { hardState: hardState(3), truncateTo: 6, snapshot: snapshot(3, 6), entries: entries(3, 6, 8) },
  { hardState: hardState(4), truncateTo: 7, snapshot: snapshot(4, 20), entries: entries(4, 20, 22) },
  { truncateTo: 20, entries: entries(4, 20, 21) },
  { snapshot: snapshot(4, 21), isCompaction: true },
].map((write) => ({ hardState: null, truncateTo: null, snapshot: null, entries: [], isCompaction: false, ...write }));

/** Every state that a crash during the write may leave, in order. */
function statesDuring(before, write) {
  const states = [before];
  const then = (change) => states.push({ ...states.at(-1), ...change });
  const keep = (isKept) => states.at(-1).entries.filter(isKept);
  if (write.hardState) then({ hardState: write.hardState });
  if (write.truncateTo !== null) then({ entries: keep(({ offset }) => offset < write.truncateTo) });
  if (write.snapshot)
    then({ snapshot: write.snapshot, entries: keep(({ offset }) => offset >= write.snapshot.endOffset) });
  for (const entry of write.entries) then({ entries: [...states.at(-1).entries, entry] });
  return states;
}

async function open(world, disk) {
  const locked = new LockedDirectory(world.disk(disk), '/meta', 1);
  if (!locked.identity) await world.run(locked.format({ directoryId: 'one', nodeId: 1 }));
  const tools = { clock: world.clock, logger: silentLogger, random: world.random.next };
  const storage = await world.run(QuorumStorage.open(locked, tools, 60_000));
  return { storage, state: await world.run(storage.load()) };
}

test.each([1, 2, 3])(
  'a crash at any step leaves a prefix of the write, and a log that goes on (seed %i)',
  async (seed) => {
    const world = new QuorumWorld(seed);
    const disk = world.disk();
    const { storage, state } = await open(world, disk);
    const crashes = [];
    let allowed = [state];
    const crash = () => {
      for (const kind of ['power', 'process']) crashes.push({ survivor: disk.afterCrash(kind), allowed });
    };
    disk.onStep = crash;
    for (const write of WRITES) {
      allowed = statesDuring(allowed.at(-1), write);
      await world.run(storage.write(write, write));
      allowed = allowed.slice(-1);
      crash();
    }

    expect(crashes.length).toBeGreaterThan(150);
    for (const { survivor, allowed } of crashes) {
      const next = new QuorumWorld(seed);
      const { storage, state } = await open(next, survivor);
      expect(allowed).toContainEqual(state);

      const endOffset = (state.snapshot?.endOffset ?? 0) + state.entries.length;
      const write = { ...WRITES[0], hardState: hardState(9), entries: entries(9, endOffset, endOffset + 1) };
      await next.run(storage.write(write, write));
      expect((await open(next, survivor.afterCrash('power'))).state).toEqual(statesDuring(state, write).at(-1));
    }
  },
);

function flipLastByte(disk, path) {
  const bytes = readWholeFile(disk, path);
  disk.open(path, 'existing').write([Buffer.from([bytes.at(-1) ^ 1])], bytes.length - 1);
}

test.each([
  ['/meta/quorum-state', flipLastByte, /quorum-state is damaged: it does not match/],
  ['/meta/quorum-state', (disk, path) => disk.rename(path, '/meta/gone'), /quorum-state is damaged: it is missing/],
  ['/meta/snapshot', flipLastByte, /snapshot is damaged: it does not match/],
  ['/meta/snapshot', (disk, path) => disk.open(path, 'existing').truncate(2), /snapshot is damaged: it does not match/],
  ['/meta/snapshot', (disk, path) => disk.rename(path, '/meta/gone'), /snapshot is damaged: it is missing/],
  [SEGMENT, flipLastByte, /damaged: entry 5 is unreadable/],
])('damage to %s is reported (%#)', async (path, damage, message) => {
  const world = new QuorumWorld();
  const disk = world.disk();
  const { storage } = await open(world, disk);
  for (const write of [WRITES[0], { ...WRITES[2], entries: [] }]) await world.run(storage.write(write, write));
  await world.run(storage.close());

  damage(disk, path);
  await expect(open(world, disk.afterCrash('process'))).rejects.toThrow(message);
});

test('a vote is saved out of the reserve when the disk is full', async () => {
  const world = new QuorumWorld();
  const disk = world.disk();
  const { storage } = await open(world, disk);
  await world.wait(1);
  disk.capacityBytes = disk.usedBytes;

  await world.run(storage.write({ ...WRITES[0], entries: [] }, { isCompaction: false }));
  expect((await open(world, disk.afterCrash('power'))).state.hardState).toEqual(hardState(1));
});
