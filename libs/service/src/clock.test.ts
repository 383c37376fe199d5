import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { every, systemClock } from './clock.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([0, 5, 2 ** 31 - 1, 2 ** 31, 2 ** 33 + 7])('a task runs after %d ms, and not before', (delayMs) => {
  const startMs = systemClock.now();
  const ranAfterMs = [];
  systemClock.after(delayMs, () => ranAfterMs.push(systemClock.now() - startMs));
  vi.runAllTimers();
  expect(ranAfterMs).toEqual([delayMs]);
});

test('a long delay can be cancelled part of the way through', () => {
  const task = vi.fn();
  const cancel = systemClock.after(2 ** 63, task);
  vi.advanceTimersByTime(2 ** 32);
  cancel();
  expect(task).not.toHaveBeenCalled();
  expect(vi.getTimerCount()).toBe(0);
});

test('a repeating task can cancel itself', () => {
  let runs = 0;
  const cancel = every(systemClock, 10, () => {
    if (++runs === 3) cancel();
  });
  vi.advanceTimersByTime(25);
  expect(runs).toBe(2);
  vi.advanceTimersByTime(100);
  expect(runs).toBe(3);
});
