import { expect, test } from 'vitest';
import { simulate } from './simulate.ts';

// RAFT_SEEDS=5000 runs more; RAFT_FIRST_SEED=123 RAFT_SEEDS=1 repeats a failure.
const firstSeed = Number(process.env.RAFT_FIRST_SEED ?? 0);
const seedCount = Number(process.env.RAFT_SEEDS ?? 35);

test('the quorum stays safe under faults and recovers when they stop', { timeout: 0 }, () => {
  let committedCount = 0;
  for (let seed = firstSeed; seed < firstSeed + seedCount; seed++) committedCount += simulate(seed);
  expect(committedCount).toBeGreaterThan(2 * seedCount);
});
