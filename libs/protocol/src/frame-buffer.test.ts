import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameBuffer, MalformedMessageError } from './index.ts';
import { hex } from './testing/bytes.ts';

function read(stream, readSizes, maxFrameBytes) {
  const buffer = new FrameBuffer(maxFrameBytes);
  const frames = [];
  for (let at = 0, turn = 0; at < stream.length; turn++) {
    const count = stream.copy(buffer.space, 0, at, at + readSizes[turn % readSizes.length]);
    expect(count).toBeGreaterThan(0);
    at += count;
    buffer.received(count, (frame) => frames.push(frame.toString('hex')));
  }
  return frames;
}

test('frames come out whole, however the stream is cut and however the buffer has to grow', () => {
  const sizes = fc.array(fc.oneof(fc.nat(20), fc.integer({ min: 4085, max: 4100 }), fc.nat(40_000)));
  const readSizes = fc.array(fc.oneof(fc.nat(8), fc.nat(50_000)).map((size) => size + 1));
  fc.assert(
    fc.property(sizes, readSizes, (frameSizes, reads) => {
      const frames = frameSizes.map((size, index) => Buffer.alloc(size, `frame ${index}.`));
      const stream = Buffer.concat(frames.flatMap((frame) => [hex(frame.length.toString(16).padStart(8, '0')), frame]));
      expect(read(stream, [...reads, 1000], 40_000)).toEqual(frames.map((frame) => frame.toString('hex')));
    }),
    { seed: 4, numRuns: 200 },
  );
});

test('a size outside the limit is refused before the frame arrives', () => {
  expect(read(hex('00000002 cafe'), [9], 2)).toEqual(['cafe']);
  expect(() => read(hex('00000003'), [9], 2)).toThrow(MalformedMessageError);
  expect(() => read(hex('ffffffff'), [9], 2)).toThrow(MalformedMessageError);
});
