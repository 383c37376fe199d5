import { createHash } from 'node:crypto';
import { crc32, gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CorruptRecordsError, DecompressionLimitError, compress, decompress } from '../index.ts';
import { callLibzstd } from './zstd-wasm.ts';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;
const MIB = 1024 * 1024;
const TEXT = Buffer.from('millrace '.repeat(8));
const hex = (text: string) => Buffer.from(text, 'hex');

// Written by liblz4, libsnappy and libzstd.
const LZ4_CHECKSUMS_AND_SIZE =
  '04224d187c4048000000000000002b130000009f6d696c6c7261636520090027507261636520828df4690000000039ad3bcb';
const LZ4_LINKED =
  '04224d1844405e130000009f6d696c6c72616365200900035072616365200a0000000f24000c5072616365200000000039ad3bcb';
const LZ4_STORED = '04224d187440bd170000806162636465666768696a6b6c6d6e6f70717273747576773f548be2000000003f548be2';
const SNAPPY_RAW = '48206d696c6c7261636520fa0900';
const ZSTD_SIZED = '28b52ffd24487d0000486d696c6c72616365200100a4548e7e838e1c';
const ZSTD_UNSIZED = '28b52ffd00007d0000486d696c6c72616365200100a4548e';

const repetitive = fc
  .array(fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 40 }), fc.nat(30_000)), { maxLength: 12 })
  .map((runs) => Buffer.concat(runs.map(([pattern, size]) => Buffer.alloc(size, pattern))));

describe.each(CODECS)('%s', (codec) => {
  test('round-trips at exactly the limit, and refuses one byte below it', () => {
    const property = fc.property(repetitive, (content) => {
      const bytes = Buffer.concat([content, TEXT]);
      const compressed = compress(codec, bytes);
      expect(decompress(codec, compressed, bytes.length).equals(bytes)).toBe(true);
      expect(() => decompress(codec, compressed, bytes.length - 1)).toThrow(DecompressionLimitError);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test.each([
    ['nothing', Buffer.alloc(0)],
    ['one gzip step', Buffer.alloc(64 * 1024, TEXT)],
    ['noise', createHash('shake128', { outputLength: 5 * MIB }).digest()],
    ['more than the reused memory', Buffer.alloc(20 * MIB, TEXT)],
  ])('round-trips %s', (_, bytes) => {
    expect(decompress(codec, compress(codec, bytes), Infinity).equals(bytes)).toBe(true);
  });

  test('returns bytes that the next call leaves alone', () => {
    const [first] = ['a', 'b'].map((fill) => decompress(codec, compress(codec, Buffer.alloc(100_000, fill)), MIB));
    expect(first.equals(Buffer.alloc(100_000, 'a'))).toBe(true);
  });

  test('refuses a bomb without allocating for it, and works afterwards', () => {
    const bomb = compress(codec, Buffer.alloc(64 * MIB));
    const before = process.memoryUsage().external;
    expect(() => decompress(codec, bomb, MIB)).toThrow(DecompressionLimitError);
    expect(process.memoryUsage().external - before).toBeLessThan(24 * MIB); // A new zstd instance reserves 16.
    expect(decompress(codec, compress(codec, TEXT), MIB)).toEqual(TEXT);
  });

  test('refuses every truncation', () => {
    const compressed = compress(codec, TEXT);
    for (let size = 0; size < compressed.length; size++) {
      if (codec === 'snappy' && size === 16) continue; // The xerial header alone is a whole, empty stream.
      expect(() => decompress(codec, compressed.subarray(0, size), MIB), `at ${size}`).toThrow(CorruptRecordsError);
    }
  });

  test('throws only its own errors on damage', () => {
    const intact = compress(codec, Buffer.from(Array.from({ length: 200 }, (_, index) => index ** 2).join(' row ')));
    const edits = fc.array(fc.tuple(fc.nat(intact.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(edits, (changes) => {
      const damaged = Buffer.from(intact);
      for (const [at, byte] of changes) damaged[at] = byte;
      try {
        return decompress(codec, damaged, 10_000).length <= 10_000;
      } catch (error) {
        return error instanceof CorruptRecordsError || error instanceof DecompressionLimitError;
      }
    });
    expect(() => fc.assert(property, { seed: 2, numRuns: 1500 })).not.toThrow();
  });
});

test.each([
  ['lz4', 'with checksums and a content size', LZ4_CHECKSUMS_AND_SIZE, TEXT],
  ['lz4', 'with linked blocks', LZ4_LINKED, TEXT],
  ['lz4', 'with a stored block', LZ4_STORED, Buffer.from('abcdefghijklmnopqrstuvw')],
  ['snappy', 'without framing', SNAPPY_RAW, TEXT],
  ['zstd', 'with a content size', ZSTD_SIZED, TEXT],
  ['zstd', 'without a content size', ZSTD_UNSIZED, TEXT],
  ['zstd', 'in several frames', ZSTD_SIZED + ZSTD_UNSIZED + ZSTD_SIZED, Buffer.concat([TEXT, TEXT, TEXT])],
] as const)('reads %s %s', (codec, _, stream, content) => {
  expect(decompress(codec, hex(stream), content.length)).toEqual(content);
  expect(() => decompress(codec, hex(stream), content.length - 1)).toThrow(DecompressionLimitError);
});

test('reads gzip with every optional field in its header, and checks both checksums', () => {
  const fields = hex('1f8b081e000000000003' + '02000000' + '6e00' + '6300');
  const checksum = Buffer.alloc(2);
  checksum.writeUInt16LE(crc32(fields) & 0xffff);
  const member = Buffer.concat([fields, checksum, compress('gzip', TEXT).subarray(10)]);
  expect([decompress('gzip', member, MIB), gunzipSync(member)]).toEqual([TEXT, TEXT]);

  for (const at of [fields.length, -8, -4]) {
    const damaged = Buffer.from(member);
    damaged.subarray(at)[0] ^= 1;
    expect(() => decompress('gzip', damaged, MIB)).toThrow(CorruptRecordsError);
  }
});

test.each([
  [14, 'header checksum'],
  [-9, 'block checksum'],
  [-1, 'content checksum'],
])('a flipped bit at byte %i of an LZ4 frame fails its %s', (at, checksum) => {
  const frame = hex(LZ4_CHECKSUMS_AND_SIZE);
  frame.subarray(at)[0] ^= 1;
  expect(() => decompress('lz4', frame, MIB)).toThrow(checksum);
});

test('does not believe a declared size', () => {
  const snappyOf256Mib = hex('80808080010061');
  expect(() => decompress('snappy', snappyOf256Mib, MIB)).toThrow(DecompressionLimitError);
  expect(() => decompress('snappy', snappyOf256Mib, Infinity)).toThrow('claims more than it can hold');
  const zstdOf256Mib = hex('28b52ffda00000001009000061');
  expect(() => decompress('zstd', zstdOf256Mib, Infinity)).toThrow(CorruptRecordsError);
});

test('a large zstd batch does not leave a large heap behind', () => {
  decompress('zstd', compress('zstd', Buffer.alloc(40 * MIB)), Infinity);
  const heap = (callLibzstd(TEXT, 1, () => 0) as Buffer).buffer;
  expect(heap.byteLength).toBeLessThan(20 * MIB);
});
