import { ManualClock } from '@millrace/testing';
import { expect, test } from 'vitest';
import { RequestMemory } from './request-memory.ts';

const MIB = 1 << 20;

function setUp() {
  const clock = new ManualClock();
  const memory = new RequestMemory({ maxBytes: 4 * MIB, clock, poisons: false });
  const request = (size) => {
    const user = {
      state: 'waiting',
      retry() {
        if (memory.claim(user, size)) user.state = 'reading';
      },
      close() {
        user.state = 'closed';
        memory.release(user);
      },
    };
    user.retry();
    return user;
  };
  return { clock, memory, request };
}

const statesOf = (...users) => users.map(({ state }) => state);

test('small requests neither wait nor make others wait', () => {
  const { request } = setUp();
  expect(statesOf(request(100), request(5 * MIB), request(100))).toEqual(['reading', 'reading', 'reading']);
});

test('later requests do not overtake one that waits', () => {
  const { clock, request } = setUp();
  const users = [request(MIB), request(4 * MIB), request(MIB), request(MIB)];
  expect(statesOf(...users)).toEqual(['reading', 'waiting', 'waiting', 'waiting']);
  users[0].close();
  clock.advanceMs(0);
  expect(statesOf(...users)).toEqual(['closed', 'reading', 'waiting', 'waiting']);
  users[1].close();
  clock.advanceMs(0);
  expect(statesOf(...users)).toEqual(['closed', 'closed', 'reading', 'reading']);
});

test('the queue moves on when its first gives up', () => {
  const { clock, request } = setUp();
  const users = [request(MIB), request(4 * MIB), request(MIB)];
  users[1].close();
  clock.advanceMs(0);
  expect(statesOf(...users)).toEqual(['reading', 'closed', 'reading']);
});

test('a slow request is closed only after ten seconds, and only while another waits', () => {
  const { clock, memory, request } = setUp();
  const users = [request(4 * MIB), request(4 * MIB), request(3 * MIB)];
  clock.advanceMs(9999);
  expect(statesOf(...users)).toEqual(['reading', 'waiting', 'waiting']);
  clock.advanceMs(1);
  expect(statesOf(...users)).toEqual(['closed', 'reading', 'waiting']);
  clock.advanceMs(600_000);
  expect(statesOf(...users)).toEqual(['closed', 'closed', 'reading']);
  expect(memory.claimedBytes).toBe(3 * MIB);
  expect(clock.timerCount).toBe(0);
});
