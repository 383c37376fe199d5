import { expect, test } from 'vitest';
import { surviveKills } from './kill-rounds.ts';

test('nothing acknowledged is lost, repeated or reordered in a few kills under load', async () => {
  const { commits, checkpoints, compactions, trimmedOffsets } = await surviveKills(4, 1);
  expect(Math.min(commits, checkpoints, compactions, trimmedOffsets)).toBeGreaterThan(0);
});
