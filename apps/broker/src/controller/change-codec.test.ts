import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ChangeDecoder, encodeChange } from './change-codec.ts';
import { MAX_ENTRY_BYTES } from './metadata-log.ts';
import { METADATA_RECORDS } from './metadata-records.ts';

const text = fc.string({ unit: 'grapheme' });
const int32 = fc.integer();
const uuid = fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString('base64url'));
const struct = (fields) => fc.record(fields, { noNullPrototype: true });
const overrides = fc.array(struct({ name: text, value: text }));

const FIELDS = {
  broker: {
    nodeId: int32,
    brokerEpoch: fc.maxSafeNat(),
    incarnationId: uuid,
    isFenced: fc.boolean(),
    hasLeft: fc.boolean(),
    rack: fc.option(text),
    endpoints: fc.array(struct({ listenerName: text, host: text, port: int32 })),
    directoryIds: fc.array(uuid),
  },
  'broker-removed': { nodeId: int32 },
  topic: { topicId: uuid, name: text },
  'topic-removed': { topicId: uuid },
  partition: {
    topicId: uuid,
    index: int32,
    replicas: fc.array(int32),
    isr: fc.array(int32),
    leaderId: int32,
    leaderEpoch: int32,
    partitionEpoch: int32,
    elr: fc.array(int32),
    minIsr: int32,
    movingFrom: fc.array(int32),
    movingTo: fc.array(int32),
  },
  'topic-config': { topicId: uuid, overrides },
  'broker-config': { nodeId: int32, overrides },
  'producer-ids': { nextProducerId: fc.maxSafeNat() },
};

const anyRecord = fc.oneof(
  ...Object.keys(METADATA_RECORDS).map((kind) => struct({ kind: fc.constant(kind), ...FIELDS[kind] })),
);

function decode(entries) {
  const decoder = new ChangeDecoder();
  return entries.map((entry) => decoder.push(entry)).filter(Boolean);
}

function recordOfSize(bytes) {
  const lengths = [...Array(Math.floor(bytes / 30_000)).fill(30_000), bytes % 30_000];
  return {
    kind: 'broker-config',
    nodeId: 1,
    overrides: lengths.map((length) => ({ name: '', value: 'v'.repeat(length) })),
  };
}

test('changes come back as they went in', () => {
  const property = fc.property(fc.array(fc.array(anyRecord), { maxLength: 4 }), (changes) => {
    expect(decode(changes.flatMap((change) => encodeChange(change)))).toEqual(changes);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('entries stay within their limit, and a change that lacks its last ones is left out', () => {
  const largeRecord = fc.integer({ min: MAX_ENTRY_BYTES / 4, max: MAX_ENTRY_BYTES - 1000 }).map(recordOfSize);
  const largeChange = fc.array(largeRecord, { minLength: 4, maxLength: 6 });
  const property = fc.property(largeChange, anyRecord, fc.nat(), (change, next, cut) => {
    const entries = encodeChange(change);
    expect(Math.max(...entries.map(({ length }) => length))).toBeLessThanOrEqual(MAX_ENTRY_BYTES);
    expect(decode(entries)).toEqual([change]);

    const torn = entries.slice(0, 1 + (cut % (entries.length - 1)));
    expect(decode(torn)).toEqual([]);
    expect(decode([...torn, ...encodeChange([next])])).toEqual([[next]]);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test('a record that no entry could hold is an error', () => {
  expect(() => encodeChange([recordOfSize(MAX_ENTRY_BYTES)])).toThrow('too large');
});

test('a record of an unknown kind is an error, not skipped', () => {
  const [entry] = encodeChange([{ kind: 'producer-ids', nextProducerId: 1 }]);
  entry.write('mystery-kind', entry.indexOf('producer-ids'));
  expect(() => decode([entry])).toThrow('unknown kind mystery');
});
