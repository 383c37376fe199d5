import assert from 'node:assert/strict';
import type { DurableState, Voter } from '../index.ts';
import { isVoter, majorityOf, seated } from '../voters.ts';
import { CALM, Cluster } from './cluster.ts';

const STEP_COUNT = 150;

/** One seeded run: faults of every kind, then calm, in which the quorum must recover. Returns the entries committed. */
export function simulate(seed: number): number {
  const voterIds = [1, 2, 3, 4, 5].slice(0, [3, 3, 5, 3, 1, 2, 4][seed % 7]);
  const allIds = [...voterIds, voterIds.length + 1, voterIds.length + 2];
  // Small answers make a follower catch up in many steps, each of which a fault can hit.
  const cluster = new Cluster(seed, voterIds, { maxBytes: seed % 3 === 0 ? 200 : 20 });
  try {
    for (const id of allIds) cluster.install(id, { bootstrapAddresses: allIds.map(String) });
    cluster.start(...cluster.machines.keys());
    // Each run leaves some faults out, so that the others come thick and fast.
    const faults = FAULTS.filter(() => cluster.random.chance(0.7));
    const actions = [...faults, propose, propose, propose, restart, restart, heal];
    for (let step = 0; step < STEP_COUNT; step++) {
      cluster.random.pick(actions)(cluster, pickVictim(cluster));
      advance(cluster);
    }
    expectRecovery(cluster);
    return cluster.safety.history.length;
  } catch (cause) {
    throw new Error(`Seed ${seed} failed at ${cluster.clock.nowMs} ms: ${(cause as Error).message}`, { cause });
  }
}

type Action = (cluster: Cluster, id: number) => void;

const FAULTS: readonly Action[] = [
  (cluster, id) => cluster.crash(id),
  (cluster, id) => {
    cluster.crash(id);
    cluster.start(id);
  },
  (cluster, id) => cluster.isolate(id),
  (cluster, id) => cluster.cuts.add(`${id}>${cluster.random.pick([...cluster.machines.keys()])}`),
  whileRunning((cluster, id) => cluster.pause(id, cluster.random.below(4000))),
  whileRunning((cluster, id) => cluster.compact(id)),
  whileRunning((cluster, id) => cluster.call(id, (node, nowMs) => node.transferLeadership(nowMs))),
  changeVoters,
  changeVoters,
  wipe,
  changeWeather,
];

function whileRunning(action: Action): Action {
  return (cluster, id) => cluster.machine(id).process && action(cluster, id);
}

function claimants(cluster: Cluster): number[] {
  return cluster.runningIds.filter((id) => cluster.process(id).leadership?.leader?.id === id);
}

function pickVictim(cluster: Cluster): number {
  const leaders = claimants(cluster);
  return cluster.random.pick(leaders.length > 0 && cluster.random.chance(0.5) ? leaders : [...cluster.machines.keys()]);
}

/** Often stops just as a leader is elected, since that is when faults do most harm. */
function advance(cluster: Cluster): void {
  const { clock, random } = cluster;
  const before = claimants(cluster);
  if (random.chance(0.3)) clock.advance(3000, () => claimants(cluster).some((id) => !before.includes(id)));
  clock.advance(random.below(random.pick([3, 15, 15, 100, 1500])));
}

function propose(cluster: Cluster): void {
  const data = (): Buffer => Buffer.from(String(cluster.random.below(1e9)));
  for (const id of claimants(cluster)) cluster.call(id, (node) => node.propose([data(), data()]));
}

function restart(cluster: Cluster): void {
  cluster.start(...[...cluster.machines.keys()].filter(() => cluster.random.chance(0.7)));
}

function heal(cluster: Cluster): void {
  cluster.cuts.clear();
}

function changeWeather(cluster: Cluster): void {
  const { random } = cluster;
  const rate = (): number => random.pick([0, 0.02, 0.1]);
  const delays = { maxDelayMs: random.pick([2, 20, 150]), maxSyncMs: random.pick([4, 40, 400]) };
  cluster.weather = { ...delays, lossRate: rate(), duplicateRate: rate(), strayRate: rate() };
}

function changeVoters(cluster: Cluster): void {
  for (const leaderId of [...claimants(cluster), ...claimants(cluster)]) {
    const { id, directoryId, address } = cluster.random.pick([...cluster.machines.values()]).options;
    const { voters } = cluster.process(leaderId).node;
    const remaining = voters.filter((voter) => voter.id !== id);
    if (remaining.length === voters.length) {
      cluster.call(leaderId, (node, nowMs) => node.addVoter({ id, directoryId, address }, nowMs));
    } else if (hasLivingMajority(cluster, remaining)) {
      cluster.call(leaderId, (node) => node.removeVoter(id));
    }
  }
}

/** Only within the bound: every voter set that may still count keeps a majority, and an initial voter keeps data. */
function wipe(cluster: Cluster, id: number): void {
  const states = [...cluster.machines.values()].flatMap(({ disk, process }) => [disk, process?.written ?? disk]);
  const committedEnd = cluster.safety.history.length;
  const voterSets = states.flatMap((state) => voterSetsOf(state, committedEnd));
  const { initialVoters, bootstrapAddresses } = cluster.machine(id).options;
  const keepsData = initialVoters.some((voter) => {
    const { snapshot, entries } = cluster.machine(voter.id).disk;
    return voter.id !== id && (snapshot !== null || entries.length > 0);
  });
  // A leader may act on a fetch from the lost disk for a while yet, so one disk at a time is lost.
  const isWhole = (voters: readonly Voter[]): boolean => livingCount(cluster, voters) === voters.length;
  const isSafe = (voters: readonly Voter[]): boolean =>
    isWhole(voters) && (voters.length >= 3 || !voters.some((voter) => voter.id === id));
  if (voterSets.length > 0 && keepsData && voterSets.every(isSafe)) cluster.install(id, { bootstrapAddresses });
}

/** The last voter set that has committed, if this log knows it, and all after it. */
function voterSetsOf({ snapshot, entries }: DurableState, committedEnd: number): (readonly Voter[])[] {
  const changes = entries.filter((entry) => entry.kind === 'voters');
  const isCurrent = (entries.at(-1)?.offset ?? (snapshot?.endOffset ?? 0) - 1) >= committedEnd - 1;
  const committed = isCurrent ? (changes.findLast(({ offset }) => offset < committedEnd) ?? snapshot) : null;
  const pending = changes.filter(({ offset }) => offset >= committedEnd);
  return [...(committed ? [committed] : []), ...pending].map(({ voters }) => voters);
}

function livingCount(cluster: Cluster, voters: readonly Voter[]): number {
  return [...cluster.machines.values()].filter(({ options }) => isVoter(voters, options)).length;
}

function hasLivingMajority(cluster: Cluster, voters: readonly Voter[]): boolean {
  return livingCount(cluster, voters) >= majorityOf(seated(voters).length);
}

function expectRecovery(cluster: Cluster): void {
  cluster.weather = CALM;
  heal(cluster);
  cluster.start(...cluster.machines.keys());
  cluster.clock.advance(20_000);

  const { leaderId } = cluster;
  assert.ok(leaderId !== undefined, 'no leader once faults have stopped');
  const appended = cluster.call(leaderId, (node) => node.propose([Buffer.from('last')]));
  assert.ok(appended.ok, 'the leader takes no proposal');
  cluster.clock.advance(100);
  for (const id of cluster.runningIds) {
    assert.equal(cluster.process(id).applied.length, appended.endOffset, `node ${id} has not caught up`);
  }
  const { voters } = cluster.process(leaderId).node;
  assert.equal(livingCount(cluster, voters), voters.length, 'a lost disk still holds its seat');
}
