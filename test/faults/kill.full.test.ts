import { expect, test } from 'vitest';
import { surviveKills } from './kill-rounds.ts';

test('nothing acknowledged is lost, repeated or reordered in 200 kills under load', { timeout: 900_000 }, async () => {
  const coverage = await surviveKills(200, 2);
  console.info(coverage);
  expect(Math.min(...Object.values(coverage))).toBeGreaterThanOrEqual(40);
});
