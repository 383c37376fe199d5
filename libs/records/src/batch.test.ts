import fc from 'fast-check';
import { expect, test } from 'vitest';
import fixtures from './fixtures/batches.json';
import {
  Batch,
  CorruptRecordsError,
  batchesIn,
  buildBatch,
  checkBatch,
  emptyBatch,
  readRecords,
  type Compression,
} from './index.ts';

const LIMIT = 1_000_000;
const TIME = 1_700_000_000_000;
const PRODUCER = { producerId: 4242, producerEpoch: 7, baseSequence: 100, isTransactional: true };
const HEADERS = [
  { key: 'h', value: Buffer.from('v') },
  { key: 'n', value: null },
];
/** What every fixture holds. */
const RECORDS = [
  { offset: 0, timestamp: TIME, key: Buffer.from('a'), value: Buffer.from('millrace '.repeat(8)), headers: HEADERS },
  { offset: 1, timestamp: TIME + 500, key: null, value: Buffer.alloc(0), headers: [] },
  { offset: 2, timestamp: TIME - 3, key: Buffer.from('c'), value: null, headers: [] },
];

test.each(fixtures)('reads and accepts $compression from $writer', ({ compression, hex }) => {
  const batch = new Batch(Buffer.from(hex, 'hex'));
  expect(batch).toMatchObject({ ...PRODUCER, compression, lastSequence: 102, maxTimestamp: TIME + 500 });
  expect(readRecords(batch, LIMIT)).toEqual(RECORDS);
  const rules = { maxDecompressedBytes: LIMIT, requireKeys: false, logAppendTime: false };
  expect(checkBatch(batch.bytes, { ...rules, minTimestamp: TIME - 3, maxTimestamp: TIME + 500 })).toBeUndefined();
});

test('writes the same bytes as the Java client', () => {
  expect(buildBatch(RECORDS, PRODUCER).bytes.toString('hex')).toBe(fixtures[0].hex);
});

test('records round-trip', () => {
  const field = fc.option(fc.uint8Array({ maxLength: 300, size: 'max' }).map((bytes) => Buffer.from(bytes)));
  const headers = fc.array(fc.record({ key: fc.string({ unit: 'grapheme' }), value: field }), { maxLength: 3 });
  const timestamp = fc.oneof(fc.integer({ min: -9000, max: 9000 }), fc.integer({ min: -(2 ** 52), max: 2 ** 52 }));
  const record = fc.record({ key: field, value: field, timestamp, headers });
  const codec = fc.constantFrom<Compression>('none', 'gzip', 'snappy', 'lz4', 'zstd');
  const property = fc.property(fc.array(record, { minLength: 1 }), codec, (records, compression) => {
    const batch = buildBatch(records, { compression });
    expect(batch.hasValidCrc).toBe(true);
    expect(readRecords(batch, LIMIT)).toEqual(records.map((written, offset) => ({ ...written, offset })));
  });
  fc.assert(property, { seed: 4, numRuns: 150 });
});

test('sizes and offsets round-trip across the step from two varint bytes to three', () => {
  const sizeAt = (index: number) => (index < 30 ? 8170 + index : 0);
  const records = Array.from({ length: 8200 }, (_, index) => ({
    [index % 2 ? 'key' : 'value']: Buffer.alloc(sizeAt(index)),
    timestamp: 0,
  }));
  const read = readRecords(buildBatch(records), LIMIT).map(({ offset, key, value }) => [
    offset,
    (key ?? value)?.length,
  ]);
  expect(read).toEqual(records.map((_, index) => [index, sizeAt(index)]));
});

test('a header alone answers for its batch, wherever it starts', () => {
  const { bytes } = buildBatch(RECORDS, { producerId: 2 ** 53 - 1, producerEpoch: 32767, baseSequence: 2 ** 31 - 2 });
  const header = new Batch(Buffer.concat([Buffer.alloc(5), bytes.subarray(0, 61)]), 5);
  header.stamp(2 ** 40 + 2 ** 31, 9);
  expect(header).toMatchObject({
    size: bytes.length,
    nextOffset: 2 ** 40 + 2 ** 31 + 3,
    partitionLeaderEpoch: 9,
    producerId: 2 ** 53 - 1,
    producerEpoch: 32767,
    lastSequence: 0,
    isTransactional: false,
    isControl: false,
    deleteHorizonMs: undefined,
    hasPlausibleHeader: true,
    hasValidCrc: false,
  });
});

test('log append time replaces the time of every record', () => {
  const [, batch] = batchesIn(Buffer.concat([buildBatch(RECORDS).bytes, buildBatch(RECORDS).bytes]));
  batch.setLogAppendTime(42);
  expect(batch).toMatchObject({ hasLogAppendTime: true, hasValidCrc: true });
  expect(readRecords(batch, LIMIT).map(({ timestamp }) => timestamp)).toEqual([42, 42, 42]);
});

test('batchesIn leaves out a partial last batch and refuses garbage', () => {
  const { bytes } = buildBatch(RECORDS);
  for (let size = 0; size < bytes.length; size++) {
    const batches = [...batchesIn(Buffer.concat([bytes, bytes, bytes.subarray(0, size)]))];
    expect(batches.map((batch) => batch.bytes.equals(bytes))).toEqual([true, true]);
  }
  expect(() => [...batchesIn(Buffer.alloc(100))]).toThrow(CorruptRecordsError);
});

test('an empty batch takes up offsets', () => {
  const batch = emptyBatch(10, TIME);
  expect(batch).toMatchObject({ size: 61, nextOffset: 10, producerId: -1, lastSequence: -1, maxTimestamp: TIME });
  expect(batch.hasValidCrc).toBe(true);
  expect(readRecords(batch, LIMIT)).toEqual([]);
});

test('refuses to build what the format cannot hold', () => {
  expect(() => buildBatch([])).toThrow('at least one record');
  expect(() => buildBatch([{ timestamp: 0.5 }])).toThrow('whole number');
  expect(() => emptyBatch(0, TIME)).toThrow('cannot span');
});
