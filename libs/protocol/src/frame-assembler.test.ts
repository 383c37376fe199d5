import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameAssembler, MalformedMessageError } from './index.ts';
import { hex } from './testing/bytes.ts';

function assemble(chunks, maxFrameBytes = 100) {
  const assembler = new FrameAssembler(maxFrameBytes);
  const frames = [];
  for (const chunk of chunks) assembler.push(chunk, (frame) => frames.push(frame));
  return frames;
}

test('frames come out whole, however the stream is cut', () => {
  const payloads = fc.array(fc.uint8Array().map((bytes) => Buffer.from(bytes)));
  fc.assert(
    fc.property(payloads, fc.array(fc.nat(100), { size: 'medium' }), (frames, cuts) => {
      const stream = Buffer.concat(frames.flatMap((frame) => [Buffer.from([0, 0, 0, frame.length]), frame]));
      const starts = [0, ...cuts.toSorted((left, right) => left - right)];
      expect(assemble(starts.map((start, index) => stream.subarray(start, starts[index + 1])))).toEqual(frames);
    }),
    { seed: 4, numRuns: 500 },
  );
});

test('a frame that arrives in one chunk is not copied', () => {
  const chunk = hex('00000001 aa 00000001 bb');
  const frames = assemble([chunk]);
  chunk.fill(0);
  expect(frames).toEqual([hex('00'), hex('00')]);
});

test('a size outside the limit is refused before the frame arrives', () => {
  expect(assemble([hex('00000002 cafe')], 2)).toEqual([hex('cafe')]);
  expect(() => assemble([hex('00000003')], 2)).toThrow(MalformedMessageError);
  expect(() => assemble([hex('ffffffff')], 2)).toThrow('its size, -1, is outside 0 to 2');
});
