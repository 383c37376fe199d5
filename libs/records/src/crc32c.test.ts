import fc from 'fast-check';
import { expect, test } from 'vitest';
import { crc32c } from './index.ts';

test('matches the published check values', () => {
  expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
  expect(crc32c(Buffer.alloc(32, 0xff))).toBe(0x62a8ab43); // RFC 3720, B.4
});

test('chains, whether the parts are small enough for the table or not', () => {
  const property = fc.property(fc.uint8Array({ maxLength: 1500, size: 'max' }), fc.nat(1500), (bytes, cut) => {
    expect(crc32c(bytes.subarray(cut), crc32c(bytes.subarray(0, cut)))).toBe(crc32c(bytes));
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});
