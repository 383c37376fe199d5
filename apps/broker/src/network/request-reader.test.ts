import { MalformedMessageError } from '@millrace/protocol';
import { ManualClock, Random } from '@millrace/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RequestMemory } from './request-memory.ts';
import { RequestReader } from './request-reader.ts';

const MAX_FRAME_BYTES = 300_000;
const PATTERN = Buffer.from(Array.from({ length: 251 }, (_, index) => index));

const newMemory = () => new RequestMemory({ maxBytes: MAX_FRAME_BYTES, clock: new ManualClock(), poisons: true });
const newReader = (memory) => new RequestReader(memory, { retry() {}, close() {} }, MAX_FRAME_BYTES);

function sizePrefix(size) {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(size);
  return prefix;
}

/** Drives a reader as a connection does, which may be too busy to start a request. */
function connection(memory, sizes, random) {
  const reader = newReader(memory);
  const expected = sizes.map((size) => Buffer.alloc(size, PATTERN.subarray(random.below(200))));
  let stream = Buffer.concat(expected.flatMap((frame) => [sizePrefix(frame.length), frame]));
  // Node asks for the next buffer straight after a read, long before it uses it.
  let buffer = reader.nextBuffer();
  const serve = () => {
    for (let frame; (frame = reader.peek()) && random.chance(0.7); reader.consume(frame)) {
      expect(frame.equals(expected.shift())).toBe(true);
    }
    reader.leaveSharedBuffer();
  };
  return {
    isDone: () => expected.length === 0,
    step() {
      if (!reader.wantsMore) return serve();
      const size = stream.copy(buffer, 0, 0, 1 + random.below(random.pick([1, 5, 100, MAX_FRAME_BYTES])));
      expect(size).toBeGreaterThan(0);
      stream = stream.subarray(size);
      reader.received(buffer, size);
      serve();
      buffer = reader.nextBuffer();
    },
  };
}

test('connections that share memory get their frames whole, however the bytes are split', () => {
  const size = fc.oneof(fc.integer({ min: 8, max: 40 }), fc.integer({ min: 8, max: MAX_FRAME_BYTES }));
  const streams = fc.array(fc.array(size, { minLength: 1, maxLength: 8 }), { minLength: 1, maxLength: 4 });
  const property = fc.property(streams, fc.nat(), (sizes, seed) => {
    const memory = newMemory();
    const random = new Random(seed);
    let open = sizes.map((each) => connection(memory, each, random));
    for (let steps = 0; open.length > 0 && steps < 100_000; steps++) {
      random.pick(open).step();
      open = open.filter((each) => !each.isDone());
    }
    expect(open).toEqual([]);
    expect(memory.claimedBytes).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each([-1, 0, 7, MAX_FRAME_BYTES + 1])('a size of %i is refused before any memory is claimed', (size) => {
  const memory = newMemory();
  const reader = newReader(memory);
  reader.received(memory.shared, sizePrefix(size).copy(memory.shared));
  expect(() => reader.peek()).toThrow(MalformedMessageError);
  expect(memory.claimedBytes).toBe(0);
});
