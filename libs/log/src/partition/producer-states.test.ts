import { buildBatch } from '@millrace/records';
import { expect, test } from 'vitest';
import { ProducerStates } from './producer-states.ts';

function batch(baseSequence, { count = 1, producerEpoch = 0, offset = baseSequence } = {}) {
  const built = buildBatch(
    Array.from({ length: count }, () => ({ timestamp: 0 })),
    { producerId: 1, producerEpoch, baseSequence },
  );
  built.stamp(offset, 0);
  return built;
}

function after(batches, writtenOffset = Infinity) {
  const producers = new ProducerStates([]);
  for (const each of batches) producers.remember(each, 1000, writtenOffset);
  return producers;
}

const sequences = (count) => Array.from({ length: count }, (_, sequence) => batch(sequence));

test('the last five batches are known as duplicates, with their offsets', () => {
  const producers = after(sequences(7));
  expect(producers.check(batch(2))).toMatchObject({ kind: 'duplicate', original: { baseOffset: 2 } });
  expect(producers.check(batch(1))).toEqual({ kind: 'out-of-order', expectedSequence: 7 });
  expect(producers.check(batch(8))).toEqual({ kind: 'out-of-order', expectedSequence: 7 });
  expect(producers.check(batch(7)).kind).toBe('next');
});

test('a new epoch starts at 0, and fences the old one', () => {
  const producers = after([batch(0, { producerEpoch: 3 })]);
  expect(producers.check(batch(1, { producerEpoch: 2 }))).toEqual({ kind: 'stale-epoch', currentEpoch: 3 });
  expect(producers.check(batch(1, { producerEpoch: 4 })).kind).toBe('out-of-order');
  expect(producers.check(batch(0, { producerEpoch: 4 })).kind).toBe('next');
});

test('sequences wrap between batches and inside one', () => {
  expect(after([batch(2 ** 31 - 2, { count: 2 })]).check(batch(0)).kind).toBe('next');
  expect(after([batch(2 ** 31 - 2, { count: 5 })]).check(batch(3)).kind).toBe('next');
});

test('batches whose write failed leave the five before them known', () => {
  const producers = after(sequences(12), 5);
  producers.rollBackTo(5);
  expect(producers.check(batch(0)).kind).toBe('duplicate');
  expect(producers.check(batch(5)).kind).toBe('next');
});

test('an expired producer may go on at any sequence', () => {
  const producers = after(sequences(1));
  expect(producers.expireBefore(1000)).toBe(false);
  expect(producers.expireBefore(1001)).toBe(true);
  expect(producers.check(batch(77)).kind).toBe('next');
});
