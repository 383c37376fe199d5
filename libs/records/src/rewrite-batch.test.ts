import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildBatch, filterBatch, readRecords, recompress, type Compression } from './index.ts';

const LIMIT = 1_000_000;
const OPTIONS = { maxDecompressedBytes: LIMIT };
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
const IDENTITY = {
  baseOffset: 50,
  lastOffset: 53,
  partitionLeaderEpoch: 3,
  producerId: 9,
  producerEpoch: 2,
  baseSequence: 20,
  lastSequence: 23,
  isTransactional: true,
  hasValidCrc: true,
};

/** Offset 52 is a tombstone. */
function stored(compression: Compression = 'none') {
  const records = [4000, 9000, 1000, 2000].map((timestamp, index) => ({
    key: Buffer.from(`key ${index}`),
    value: index === 2 ? null : Buffer.from(`value ${index}`),
    timestamp,
    headers: [{ key: 'header', value: Buffer.of(index) }],
  }));
  const batch = buildBatch(records, { ...IDENTITY, compression });
  batch.stamp(50, 3);
  return batch;
}

test('filtering keeps the chosen records and the identity of the batch', () => {
  const offsets = fc.subarray([50, 51, 52, 53], { minLength: 1 });
  const horizon = fc.option(
    fc.nat(2 ** 31).map((ms) => ms * 1000),
    { nil: undefined },
  );
  const property = fc.property(fc.constantFrom(...CODECS), offsets, horizon, (compression, kept, deleteHorizonMs) => {
    const batch = stored(compression);
    const keep = ({ offset }: { offset: number }) => kept.includes(offset);
    const expected = readRecords(batch, LIMIT).filter(keep);

    const filtered = filterBatch(batch, keep, { ...OPTIONS, deleteHorizonMs });

    expect(readRecords(filtered, LIMIT)).toEqual(expected);
    expect(filtered).toMatchObject({
      ...IDENTITY,
      compression,
      maxTimestamp: Math.max(...expected.map(({ timestamp }) => timestamp)),
      deleteHorizonMs: kept.includes(52) ? deleteHorizonMs : undefined,
    });
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});

test('a horizon is set once, and a batch that does not change is returned itself', () => {
  const batch = stored();
  expect(filterBatch(batch, () => true, OPTIONS)).toBe(batch);

  const marked = filterBatch(batch, () => true, { ...OPTIONS, deleteHorizonMs: 70_000 });
  const later = { ...OPTIONS, deleteHorizonMs: 99_000 };
  expect(filterBatch(marked, () => true, later)).toBe(marked);
  expect(filterBatch(marked, ({ offset }) => offset > 50, later).deleteHorizonMs).toBe(70_000);
  expect(recompress(marked, 'gzip', LIMIT).deleteHorizonMs).toBe(70_000);
});

test('keeping nothing leaves an uncompressed header', () => {
  const empty = filterBatch(stored('lz4'), () => false, OPTIONS);
  expect(empty).toMatchObject({ ...IDENTITY, size: 61, recordCount: 0, compression: 'none', maxTimestamp: 9000 });
  expect(filterBatch(empty, () => false, OPTIONS)).toBe(empty);
});

test('filtering keeps log append time, and a header key that is not UTF-8', () => {
  const batch = stored();
  const notText = Buffer.from('fffefdfcfbfa', 'hex');
  notText.copy(batch.bytes, batch.bytes.lastIndexOf('header'));
  batch.setLogAppendTime(77);

  const filtered = filterBatch(batch, ({ offset }) => offset === 53, OPTIONS);

  expect(filtered).toMatchObject({ hasLogAppendTime: true, maxTimestamp: 77, recordCount: 1 });
  expect(filtered.bytes.includes(notText)).toBe(true);
});

test.each(CODECS)('recompressing from %s changes only the codec', (from) => {
  const batch = stored(from);
  expect(recompress(batch, from, LIMIT)).toBe(batch);
  for (const to of CODECS) expect(recompress(batch, to, LIMIT).bytes).toEqual(stored(to).bytes);
});
