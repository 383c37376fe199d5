import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeEntries, encodeEntry, entrySize, reservationAsWrite } from './entries.ts';
import { FRAME_HEADER_BYTES, readFrameHeader, readFramePayload, sealFrame } from './frames.ts';

const id = { topic: 'orders', topicId: 'q1w2e3r4t5y6u7i8o9p0-_', partition: 2 ** 31 - 1 };
const chunk = fc.uint8Array({ minLength: 1, maxLength: 300 }).map((bytes) => Buffer.from(bytes));
const write = fc.record({
  segmentOffset: fc.maxSafeNat(),
  position: fc.maxSafeNat(),
  baseOffset: fc.maxSafeNat(),
  chunks: fc.array(chunk, { minLength: 1, maxLength: 3 }),
});
const entries = fc.array(fc.oneof(write, fc.maxSafeNat().map(reservationAsWrite)), { minLength: 1, maxLength: 8 });
const HEADER = { generation: 2 ** 53 - 1, sequence: 9, syncedSequence: 8 };

function frameOf(writes) {
  const buffer = Buffer.alloc(16_384, 0xff);
  const size = writes.reduce((end, each) => encodeEntry(buffer, end, id, each), FRAME_HEADER_BYTES);
  return { size, bytes: sealFrame(buffer, { ...HEADER, size }) };
}

function payloadOf(bytes) {
  const file = { read: (target, position) => bytes.copy(target, 0, position) };
  const header = readFrameHeader(file, 0, HEADER.generation);
  return header && header.size <= bytes.length ? readFramePayload(file, 0, header) : undefined;
}

test('entries come back from a frame as they went in', () => {
  const property = fc.property(entries, (writes) => {
    const { size, bytes } = frameOf(writes);
    expect(size).toBe(writes.reduce((sum, each) => sum + entrySize(each), FRAME_HEADER_BYTES));
    expect([...decodeEntries(payloadOf(bytes))]).toEqual(
      writes.map(({ segmentOffset, position, baseOffset, chunks }) => ({
        topicId: id.topicId,
        partition: id.partition,
        ...(chunks.length === 0
          ? { kind: 'reservation', offset: baseOffset }
          : { kind: 'write', segmentOffset, position, baseOffset, bytes: Buffer.concat(chunks) }),
      })),
    );
  });
  fc.assert(property, { seed: 1 });
});

test('a frame with any bit changed is not replayed', () => {
  const property = fc.property(entries, fc.nat(), fc.nat(7), (writes, position, bit) => {
    const { size, bytes } = frameOf(writes);
    bytes[position % size] ^= 1 << bit;
    expect(payloadOf(bytes)).toBeUndefined();
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});
