import { expect, test } from 'vitest';
import { NO_UUID, randomUuid } from './index.ts';

test('NO_UUID is sixteen zero bytes', () => {
  expect(NO_UUID).toBe(Buffer.alloc(16).toString('base64url'));
});

test('random ids are distinct, 22 characters long and never start with a dash', () => {
  const ids = Array.from({ length: 2000 }, randomUuid);
  expect(new Set(ids).size).toBe(ids.length);
  expect(ids.filter((id) => !/^\w[\w-]{21}$/.test(id))).toEqual([]);
});
