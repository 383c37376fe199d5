import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeChanges, encodeChange } from './change-codec.ts';
import { MAX_ENTRY_BYTES } from './metadata-log.ts';
import { METADATA_RECORDS } from './metadata-records.ts';

const text = fc.string({ unit: 'grapheme' });
const int32 = fc.integer();
const uuid = fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => Buffer.from(bytes).toString('base64url'));
const struct = (fields) => fc.record(fields, { noNullPrototype: true });
const overrides = fc.array(struct({ name: text, value: text }));

const FIELDS = {
  cluster: { clusterId: text },
  broker: {
    nodeId: int32,
    rack: fc.option(text),
    endpoints: fc.array(struct({ listenerName: text, host: text, port: int32 })),
    directoryIds: fc.array(uuid),
  },
  topic: { topicId: uuid, name: text },
  'topic-removed': { topicId: uuid },
  partition: {
    topicId: uuid,
    index: int32,
    replicas: fc.array(int32),
    isr: fc.array(int32),
    leaderId: int32,
    leaderEpoch: int32,
  },
  'topic-config': { topicId: uuid, overrides },
  'broker-config': { nodeId: int32, overrides },
  'producer-ids': { nextProducerId: fc.maxSafeNat() },
};

const anyRecord = fc.oneof(
  ...Object.keys(METADATA_RECORDS).map((kind) => struct({ kind: fc.constant(kind), ...FIELDS[kind] })),
);
const decode = (entries) => Readable.from(decodeChanges(Readable.from(entries))).toArray();

function recordOfSize(bytes) {
  const lengths = [...Array(Math.floor(bytes / 30_000)).fill(30_000), bytes % 30_000];
  return {
    kind: 'broker-config',
    nodeId: 1,
    overrides: lengths.map((length) => ({ name: '', value: 'v'.repeat(length) })),
  };
}

test('changes come back as they went in', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.array(anyRecord, { minLength: 1 }), { maxLength: 4 }),
    async (changes) => {
      expect(await decode(changes.flatMap((change) => encodeChange(change)))).toEqual(changes);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('entries stay within their limit, and a change that lacks its last ones is left out', async () => {
  const largeRecord = fc.integer({ min: MAX_ENTRY_BYTES / 4, max: MAX_ENTRY_BYTES - 1000 }).map(recordOfSize);
  const largeChange = fc.array(largeRecord, { minLength: 4, maxLength: 6 });
  const property = fc.asyncProperty(largeChange, anyRecord, fc.nat(), async (change, next, cut) => {
    const entries = encodeChange(change);
    expect(Math.max(...entries.map(({ length }) => length))).toBeLessThanOrEqual(MAX_ENTRY_BYTES);
    expect(await decode(entries)).toEqual([change]);

    const torn = entries.slice(0, 1 + (cut % (entries.length - 1)));
    expect(await decode(torn)).toEqual([]);
    expect(await decode([...torn, ...encodeChange([next])])).toEqual([[next]]);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('a record that no entry could hold is an error', () => {
  expect(() => encodeChange([recordOfSize(MAX_ENTRY_BYTES)])).toThrow('too large');
});

test('a record of an unknown kind is an error, not skipped', async () => {
  const [entry] = encodeChange([{ kind: 'cluster', clusterId: 'c' }]);
  entry.write('mystery', entry.indexOf('cluster'));
  await expect(decode([entry])).rejects.toThrow('unknown kind mystery');
});
