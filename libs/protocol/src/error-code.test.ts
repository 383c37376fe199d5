import { expect, test } from 'vitest';
import { ErrorCode, errorName } from './index.ts';

test('codes run from -1 without a gap or a repeat', () => {
  const codes = Object.values(ErrorCode);
  expect(codes).toEqual(codes.map((_, index) => index - 1));
});

test('every code has a name, even an unknown one', () => {
  expect([-1, 0, 25, 999].map(errorName)).toEqual(['UnknownServerError', 'None', 'UnknownMemberId', 'Error999']);
});
