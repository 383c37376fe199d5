import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DamagedLogError } from '../errors.ts';
import { encodeCheckpoint, encodeLogSummary, readCheckpoint } from './checkpoint-file.ts';

const header = { bootId: 'boot', journal: { generation: 2 ** 53 - 1, sequence: 3 } };
const logs = fc.array(
  fc.record({ topic: fc.string({ unit: 'grapheme' }), startOffset: fc.maxSafeNat() }, { noNullPrototype: true }),
);

function read(bytes) {
  const disk = { sizeOf: () => bytes.length, open: () => ({ read: (target) => bytes.copy(target), close() {} }) };
  return readCheckpoint(disk, '/data');
}

test('a checkpoint reads back as it was written, and not at all once it is cut or changed', () => {
  const property = fc.property(logs, fc.nat(), (summaries, position) => {
    const bytes = encodeCheckpoint(header, summaries.map(encodeLogSummary));
    expect(read(bytes)).toEqual({ ...header, logs: summaries });
    expect(() => read(bytes.subarray(0, position % bytes.length))).toThrow(DamagedLogError);
    bytes[position % bytes.length] ^= 4;
    expect(() => read(bytes)).toThrow(DamagedLogError);
  });
  fc.assert(property, { seed: 1 });
});
