import { MalformedMessageError, NO_UUID } from '@millrace/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeRecord, encodeRecord } from './records.ts';

const SEEDED = { seed: 7, numRuns: 300 };

const text = fc.string({ unit: 'binary' });
const bytes = (constraints = {}) => fc.uint8Array(constraints).map((array) => Buffer.from(array));

const offsetRecords = fc.record({
  kind: fc.constant('offset'),
  groupId: text,
  topic: text,
  partition: fc.integer(),
  value: fc.option(
    fc.record({
      offset: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
      leaderEpoch: fc.integer(),
      metadata: text,
      commitTimestamp: fc.maxSafeInteger(),
      expireTimestamp: fc.constant(-1),
      topicId: bytes({ minLength: 16, maxLength: 16 }).map((id) => id.toString('base64url')),
    }),
  ),
});

const members = fc.record({
  memberId: text,
  groupInstanceId: fc.option(text),
  clientId: text,
  clientHost: text,
  rebalanceTimeoutMs: fc.integer(),
  sessionTimeoutMs: fc.integer(),
  subscription: bytes(),
  assignment: bytes(),
});

const membershipRecords = fc.record({
  kind: fc.constant('membership'),
  groupId: text,
  value: fc.option(
    fc.record({
      protocolType: text,
      generationId: fc.integer(),
      protocolName: fc.option(text),
      leaderId: fc.option(text),
      stateTimestamp: fc.maxSafeInteger(),
      members: fc.array(members, { maxLength: 3 }),
    }),
  ),
});

const records = fc.oneof(offsetRecords, membershipRecords);
const hex = (spaced) => Buffer.from(spaced.replaceAll(' ', ''), 'hex');

test('every record decodes to what was encoded, and keeps none of the bytes', () => {
  const property = fc.property(records, (record) => {
    const stored = encodeRecord(record);
    const decoded = decodeRecord(stored);
    stored.value?.fill(0xff);
    expect(decoded).toEqual(record);
  });
  fc.assert(property, SEEDED);
});

test('a key or value that is cut short is malformed', () => {
  const property = fc.property(records, fc.nat(), (record, cut) => {
    const { key, value } = encodeRecord(record);
    const shorten = (whole) => whole.subarray(0, cut % whole.length);
    expect(() => decodeRecord({ key: shorten(key), value })).toThrow(MalformedMessageError);
    expect(() => decodeRecord({ key, value: shorten(value ?? key.subarray(0, 1)) })).toThrow(MalformedMessageError);
  });
  fc.assert(property, SEEDED);
});

test('an offset is written as version 4 with the topic id in tag 0, and read from version 3 too', () => {
  const key = hex('0001 0001 67 0001 74 00000002');
  const value = { offset: 5n, leaderEpoch: 3, metadata: 'm', commitTimestamp: 9, expireTimestamp: -1 };
  const record = { kind: 'offset', groupId: 'g', topic: 't', partition: 2 };

  expect(encodeRecord({ ...record, value: { ...value, topicId: 'AAAAAAAAAAAAAAAAAAAAAQ' } })).toEqual({
    key,
    value: hex('0004 0000000000000005 00000003 02 6d 0000000000000009 01 00 10 00000000000000000000000000000001'),
  });
  expect(decodeRecord({ key, value: hex('0003 0000000000000005 00000003 0001 6d 0000000000000009') })).toEqual({
    ...record,
    value: { ...value, topicId: NO_UUID },
  });
});

test('records of newer group protocols are passed over', () => {
  expect(decodeRecord({ key: hex('0003 0001 67'), value: hex('0000') })).toBeUndefined();
});
