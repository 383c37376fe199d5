import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  array,
  bigInt64,
  bytes,
  defineMessage,
  int16,
  int32,
  int64,
  int8,
  MalformedMessageError,
  MAX_INT64,
  string,
  struct,
  uuid,
} from '../index.ts';
import { hex } from '../testing/bytes.ts';

/** A message of one field, flexible in version 1 only. */
function single(field) {
  const message = defineMessage({ name: 'Test', versions: { min: 0, max: 1, flexibleSince: 1 }, fields: { field } });
  return {
    message,
    encode: (value, version = 0) => message.encode({ field: value }, version),
    decode: (bytes, version = 0) => message.decode(bytes, version).field,
  };
}

describe('int64', () => {
  const { encode, decode } = single(int64());
  const exact = single(bigInt64());

  test('decodes to the nearest double, and encodes that double exactly', () => {
    fc.assert(
      fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), (value) => {
        const nearest = Number(value);
        expect(decode(exact.encode(value))).toBe(nearest);
        expect(exact.decode(encode(nearest))).toBe(nearest === MAX_INT64 ? 2n ** 63n - 1n : BigInt(nearest));
      }),
      { seed: 64, numRuns: 2000 },
    );
  });

  test.each([
    [MAX_INT64, '7fffffffffffffff'],
    [Infinity, '7fffffffffffffff'],
    [-1e30, '8000000000000000'],
    [-1, 'ffffffffffffffff'],
  ])('%d is written as %s', (value, text) => {
    expect(encode(value)).toEqual(hex(text));
  });
});

test.each([
  [int8(), 128, '128 is not an int8'],
  [int16(), -32_769, '-32769 is not an int16'],
  [int32(), 2 ** 31, '2147483648 is not an int32'],
  [int64(), NaN, 'NaN is not an int64'],
  [bigInt64(), 2n ** 63n, '9223372036854775808 is not an int64'],
  [uuid(), 'orders', "'orders' is not a uuid"],
  [uuid(), '!'.repeat(22), 'is not a uuid'],
  [string(), 'é'.repeat(16_384), 'a string of 32768 bytes is longer than 32767'],
  [bytes(), null, 'null is not allowed'],
])('a value that does not fit its field is not encoded (%#)', (field, value, cause) => {
  expect(() => single(field).encode(value)).toThrow(cause);
});

test.each([
  { field: string(), version: 0, bytes: hex('ffff'), cause: 'null is not allowed' },
  { field: array(int8()), version: 1, bytes: hex('00 00'), cause: 'null is not allowed' },
  { field: array(int8()), version: 0, bytes: hex('7fffffff 00'), cause: '2147483647 elements cannot fit in 1 bytes' },
  { field: bytes(), version: 1, bytes: hex('ffffffff0f'), cause: 'needs 4294967294 bytes' },
  { field: bytes(), version: 1, bytes: hex('ffffffff1f'), cause: 'a varint is longer than 32 bits' },
  { field: string(), version: 1, bytes: hex(`818002 ${'61'.repeat(32_768)} 00`), cause: 'longer than 32767' },
  { field: string(), version: 0, bytes: hex(`3000 ${'ff'.repeat(0x3000)}`), cause: 'longer than 32767' },
  { field: int16().tagged(0), version: 1, bytes: hex('01 00 01 0005'), cause: 'tag 0 declares 1 bytes but has 2' },
  { field: int8(), version: 1, bytes: hex(`00 914e ${'0000'.repeat(10_001)}`), cause: '10001 tagged fields' },
  { field: int8(), version: 2, bytes: hex('00 00'), cause: 'version 2 is outside 0 to 1' },
])('malformed input is refused: $cause', ({ field, version, bytes, cause }) => {
  const decode = () => single(field).decode(bytes, version);
  expect(decode).toThrow(MalformedMessageError);
  expect(decode).toThrow(cause);
});

test('input right at a limit is accepted', () => {
  const text = single(string());
  expect(text.decode(text.encode('a'.repeat(32_767)))).toHaveLength(32_767);
  expect(single(int8()).decode(hex(`05 904e ${'0000'.repeat(10_000)}`), 1)).toBe(5);
});

test('a message may have a million elements over all its arrays', () => {
  const { encode, decode } = single(array(array(int8())));
  const half = Array(499_999).fill(0);

  expect(decode(encode([half, half]))).toHaveLength(2);
  expect(() => decode(encode([half, half, []]))).toThrow('more than 1000000 array elements');
});

test('a nullable structure has a marker byte', () => {
  const { encode, decode } = single(struct({ id: int8() }).nullable());
  expect([encode(null), encode({ id: 5 })]).toEqual([hex('ff'), hex('01 05')]);
  expect([decode(hex('ff')), decode(hex('01 05'))]).toEqual([null, { id: 5 }]);
});

test('a tagged field is sent only in a flexible version, and only when it is not its default', () => {
  const { encode } = single(struct({ id: int8().default(-1) }).tagged(3));
  expect(encode({ id: 5 }, 1)).toEqual(hex('01 03 02 05 00'));
  expect(encode({ id: 5 }, 0)).toEqual(hex(''));
  expect([encode(undefined, 1), encode({}, 1), encode({ id: -1 }, 1)]).toEqual([hex('00'), hex('00'), hex('00')]);
});

test('tagged fields are sent in ascending order, whatever their size', () => {
  const { encode, decode } = single(struct({ large: bytes().tagged(9), small: int8().tagged(1) }));
  const value = { large: Buffer.alloc(20_000, 7), small: 5 };
  expect(encode(value, 1).subarray(0, 5)).toEqual(hex('02 01 01 05 09'));
  expect(decode(encode(value, 1), 1)).toEqual(value);
});

test('decoded messages do not share their defaults', () => {
  const { decode } = single(array(int8()).since(1));
  decode(hex('')).push(1);
  expect(decode(hex(''))).toEqual([]);
});

test('a version that is not declared is neither written nor, by default, read', () => {
  const { message } = single(int8());
  expect(() => message.encodeVersioned({ field: 1 }, 2)).toThrow(RangeError);
  expect(() => message.decodeVersioned(hex('0002 01 00'))).toThrow(MalformedMessageError);
});

test('a mistaken definition is reported on first use', () => {
  expect(() => single(struct({ a: int8().tagged(0), b: int8().tagged(0) })).encode({}, 1)).toThrow('uses a tag twice');
  expect(() => single(int32().nullable()).encode(1)).toThrow('Test.field: int32 has no null');
});
