import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { MIN_FAULTS, MIN_STEPS, simulate } from './simulation.ts';

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);

const MUST_HAPPEN = [
  'fault: kill',
  'fault: power cut',
  'fault: crash of all',
  'fault: clean stop',
  'fault: wiped disk',
  'fault: pause',
  'fault: partition',
  'fault: one-way cut',
  'fault: slow network',
  'fault: slow disk',
  'fault: resets',
  'death in a disk step',
  'duplicate request',
  'vote',
  'partition election',
  'election from the ELR',
  'ISR growth',
  'ended reassignment',
  'deleted topic',
  'acknowledged batch',
  'acknowledged commit',
  'batch read from a leader',
  'batch read from a follower',
  'compacted record',
  'lost unsynced record',
  'Truncating what the leader does not have',
  "Starting again where the leader's log does",
  'Loaded a snapshot of the metadata',
];

test('a cluster keeps its promises under faults, and recovers from them', async () => {
  const happened = new Set<string>();
  let quorumElections = 0;
  for (const seed of SEEDS) {
    const { failure, stepCount, faultCount, counts } = await simulate(seed);
    expect(failure, `npm run simulate -- --first ${seed} --seeds 1 --trace`).toBeUndefined();
    expect(stepCount).toBeGreaterThanOrEqual(MIN_STEPS);
    expect(faultCount).toBeGreaterThanOrEqual(MIN_FAULTS);
    for (const what of Object.keys(counts)) happened.add(what);
    quorumElections += counts['quorum election']!;
  }
  expect(MUST_HAPPEN.filter((what) => !happened.has(what))).toEqual([]);
  expect(quorumElections).toBeGreaterThan(2 * SEEDS.length);
}, 180_000);

test('a seed gives the same run every time, whatever ran before it', async () => {
  const digestOf = async (seed: number) => {
    const hash = createHash('sha256');
    const outcome = await simulate(seed, (line) => hash.update(line));
    return hash.update(JSON.stringify(outcome)).digest('hex');
  };
  const [first, other, again] = [await digestOf(101), await digestOf(102), await digestOf(101)];
  expect(again).toBe(first);
  expect(other).not.toBe(first);
});
