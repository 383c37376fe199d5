import { expect, test } from 'vitest';
import { simulateCrashes } from './crash-simulation.ts';

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const SEEDS = Number(process.env.SEEDS ?? 60);

test(
  'no crash or power loss loses, repeats or reorders an acknowledged record',
  { timeout: SEEDS * 2000 },
  async () => {
    const coverage = {
      crashes: 0,
      crashesInRecovery: 0,
      answers: 0,
      checkpoints: 0,
      compactions: 0,
      retentions: 0,
      fullDisks: 0,
    };
    for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) await simulateCrashes(seed, coverage);

    console.info(coverage);
    expect(Object.entries(coverage).filter(([, count]) => count < SEEDS / 10)).toEqual([]);
  },
);
