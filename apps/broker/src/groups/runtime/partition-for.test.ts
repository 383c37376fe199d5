import { expect, test } from 'vitest';
import { partitionFor } from './partition-for.ts';

test.each([
  ['', 0],
  ['hello', 99_162_322],
  ['console-consumer', 648006740],
  ['grüße-😀', 347391577],
  ['polygenelubricants', 0],
])('"%s" goes where its hash code in Java sends it', (key, absoluteHash) => {
  expect(partitionFor(key, 2 ** 31 - 1)).toBe(absoluteHash);
  expect(partitionFor(key, 50)).toBe(absoluteHash % 50);
});
