import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Batch, buildBatch, checkBatch, compress, crc32c, emptyBatch, readRecords, type BatchRules } from './index.ts';

const RULES: BatchRules = {
  maxDecompressedBytes: 10_000,
  requireKeys: false,
  minTimestamp: -Infinity,
  maxTimestamp: Infinity,
  logAppendTime: false,
};
const RECORDS = [
  { key: Buffer.from('a'), value: Buffer.from('one'), timestamp: 1000, headers: [{ key: 'h', value: null }] },
  { value: Buffer.from('two'), timestamp: 3000 },
  { key: Buffer.from('c'), timestamp: 2000 },
];
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
const good = (options = {}) => buildBatch(RECORDS, options).bytes;

/** Gives changed bytes the right length and CRC, so that the check looks further. */
function sealed(bytes: Buffer) {
  bytes.writeInt32BE(bytes.length - 12, 8);
  bytes.writeUInt32BE(crc32c(bytes.subarray(21)), 17);
  return bytes;
}

function edited(at: number, hex: string, bytes = good()) {
  bytes.write(hex, at, 'hex');
  return bytes;
}

function batchOfOne(payloadHex: string, compression: (typeof CODECS)[number] = 'none') {
  const header = buildBatch([{ timestamp: 0 }], { compression }).bytes.subarray(0, 61);
  return sealed(Buffer.concat([header, Buffer.from(payloadHex.replaceAll(' ', ''), 'hex')]));
}

test.each(CODECS)('a good %s batch passes unchanged', (compression) => {
  const bytes = good({ compression });
  const before = Buffer.from(bytes);
  expect(checkBatch(bytes, RULES)).toBeUndefined();
  expect(bytes).toEqual(before);
});

test.each([
  ['no bytes', Buffer.alloc(0), 'invalid', 'no whole batch'],
  ['a batch cut short', good().subarray(0, -1), 'invalid', 'cut short'],
  ['two batches', Buffer.concat([good(), good()]), 'invalid', 'exactly one'],
  ['a negative length', edited(8, 'ffffff00'), 'corrupt', 'as small as'],
  ['half a header', sealed(good().subarray(0, 40)), 'corrupt', 'as small as'],
  ['magic 1', edited(16, '01'), 'invalid', 'magic 1'],
  ['magic 3', edited(16, '03'), 'corrupt', 'magic 3'],
  ['a wrong CRC', edited(70, 'ff'), 'corrupt', 'CRC'],
  ['a base offset', edited(7, '01'), 'invalid', 'base offset'],
  ['codec 5', sealed(edited(22, '05')), 'unsupported-compression', 'unknown compression'],
  ['a control batch', sealed(edited(22, '20')), 'invalid', 'control'],
  ['a delete horizon', sealed(edited(22, '40')), 'invalid', 'delete horizon'],
  ['no records', emptyBatch(1, 0).bytes, 'invalid', 'at least one'],
  ['a wrong last offset', sealed(edited(26, '05')), 'invalid', 'last offset'],
  ['a producer without a sequence', good({ producerId: 0, producerEpoch: 0 }), 'invalid', 'negative sequence'],
  ['bytes after the records', batchOfOne('0c 00 00 00 01 01 00 00'), 'invalid', 'remain'],
  ['a damaged stream', batchOfOne('00010203', 'gzip'), 'corrupt', 'gzip'],
  ['linked LZ4 blocks', batchOfOne('04224d18 4040c0 07000080 0c000000010100 00000000', 'lz4'), 'invalid', 'linked'],
  ['nanosecond timestamps', sealed(edited(27, '17')), 'bad-timestamp', 'outside'],
])('refuses %s', (_, bytes, kind, reason) => {
  expect(checkBatch(bytes, RULES)).toMatchObject({ kind, message: expect.stringContaining(reason) });
});

test.each([
  ['is absent', '', 'missing'],
  ['runs past the batch', '0e 00 00 00 01 01 00', 'cut short'],
  ['is shorter than it says', '0e 00 00 00 01 01 00 00', 'not as long'],
  ['has a key that runs past it', '0c 00 00 00 7e 01 00', 'not as long'],
  ['has a key of size -2', '0c 00 00 00 03 01 00', 'negative size'],
  ['has the wrong offset delta', '0c 00 00 02 01 01 00', 'Offset deltas'],
  ['has -1 headers', '0c 00 00 00 01 01 01', 'negative number'],
  ['claims two billion headers', '14 00 00 00 01 01 feffffff0f', 'not as long'],
  ['has a null header key', '10 00 00 00 01 01 02 01 01', 'without a key'],
  ['has a varint of six bytes', '16 00 00 808080808000 01 01 00', 'more than 5'],
  ['has a varlong of eleven bytes', '20 00 8080808080808080808000 00 01 01 00', 'more than 10'],
])('refuses a record that %s', (_, hex, reason) => {
  const message = expect.stringContaining(reason);
  expect(checkBatch(batchOfOne(hex), RULES)).toEqual({ kind: 'invalid', message, recordIndex: 0 });
});

test("applies the topic's rules", () => {
  const check = (rules: Partial<BatchRules>, bytes = good()) => checkBatch(bytes, { ...RULES, ...rules });
  expect(check({ requireKeys: true })).toMatchObject({ kind: 'invalid', recordIndex: 1 });
  expect(check({ minTimestamp: 1000, maxTimestamp: 3000 })).toBeUndefined();
  expect(check({ minTimestamp: 1001 })).toMatchObject({ kind: 'bad-timestamp', recordIndex: 0 });
  expect(check({ maxTimestamp: 2999 })).toMatchObject({ kind: 'bad-timestamp', recordIndex: 1 });
  expect(check({ maxTimestamp: 0, logAppendTime: true })).toBeUndefined();
  expect(check({ minTimestamp: 5 }, buildBatch([{ timestamp: -1 }]).bytes)).toBeUndefined();
  expect(check({ logAppendTime: true }, sealed(edited(22, '08')))).toMatchObject({ kind: 'bad-timestamp' });
  expect(check({ maxDecompressedBytes: 10 }, good({ compression: 'zstd' }))).toMatchObject({ kind: 'too-large' });
});

test.each([
  ['an unset max timestamp', 35, 'ffffffffffffffff'],
  ['a max timestamp that is too late', 35, '0000000100000000'],
  ["a client's log append time flag", 22, '08'],
])('repairs %s', (_, at, hex) => {
  const bytes = sealed(edited(at, hex));
  expect(checkBatch(bytes, RULES)).toBeUndefined();
  expect(bytes).toEqual(good());
});

test.each(CODECS)('whatever passes of a mutated %s batch can be read', (compression) => {
  const intact = good({ compression });
  const edits = fc.array(fc.tuple(fc.nat(intact.length - 1), fc.nat(255)), { maxLength: 3 });
  const cuts = fc.oneof(fc.constant(0), fc.nat(intact.length - 21));
  const property = fc.property(edits, cuts, (changes, cut) => {
    const bytes = Buffer.from(intact.subarray(0, intact.length - cut));
    for (const [at, byte] of changes) bytes[at] = byte;
    if (checkBatch(sealed(bytes), RULES)) return;

    const batch = new Batch(bytes);
    const records = readRecords(batch, RULES.maxDecompressedBytes);
    expect(batch.hasValidCrc).toBe(true);
    expect(records.map(({ offset }) => offset)).toEqual([0, 1, 2]);
    expect(batch.maxTimestamp).toBe(Math.max(-1, ...records.map(({ timestamp }) => timestamp)));
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
});

const RECORD = '0c 00 00 00 01 01 00';
const gzipped = (hex) => compress('gzip', Buffer.from(hex.replaceAll(' ', ''), 'hex')).toString('hex');
const lz4Frame = (blocks) => `04224d18 6040 82 ${blocks} 07000080 ${RECORD} 00000000`;
const xerial = (versions) => `82534e4150505900 ${versions} 00000009 07 18 ${RECORD}`;
const zstdFrame = (window) => `28b52ffd 00 ${window} 390000 ${RECORD}`;
const ZSTD_PREAMBLE = '502a4d18 01000000 ff 28b52ffd 20 00 010000';

test.each([
  ['lz4', 'an empty stored block', lz4Frame(''), lz4Frame('00000080')],
  ['zstd', 'a window over 2^27', zstdFrame('88'), zstdFrame('89')],
  ['zstd', 'such a window in a later frame', ZSTD_PREAMBLE + zstdFrame('88'), ZSTD_PREAMBLE + zstdFrame('90')],
  ['snappy', 'version 0', xerial('00000001 00000001'), xerial('00000000 00000001')],
  ['snappy', 'compatible version 2', xerial('00000001 00000001'), xerial('00000001 00000002')],
  ['gzip', 'two members', gzipped(RECORD), gzipped('0c 00 00') + gzipped('00 01 01 00')],
  ['gzip', 'an empty first member', gzipped(RECORD), gzipped('') + gzipped(RECORD)],
] as const)('%s with %s is refused, since some consumers cannot read it', (compression, _, readable, unreadable) => {
  expect(checkBatch(batchOfOne(readable, compression), RULES)).toBeUndefined();
  expect(checkBatch(batchOfOne(unreadable, compression), RULES)?.kind).toBe('corrupt');
});
