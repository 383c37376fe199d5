import { expect, test } from 'vitest';
import { Ledger } from './ledger.ts';

test.each([
  ['nothing wrong', [0, 1, 2], 0],
  ['a loss', [0, 1], 1],
  ['a repeat', [0, 1, 2, 2], 2],
  ['a swap', [0, 2, 1], 3],
])('the ledger notices %s', (_name, numbers, faultCount) => {
  const ledger = new Ledger();
  for (const number of [0, 1, 2]) ledger.acknowledge(number, `${number}`, `w:${number}`);
  const records = numbers.map((number, offset) => ({
    offset,
    key: Buffer.from(`${number}`),
    value: Buffer.from(`w:${number}:`),
    timestamp: 0,
    headers: [],
  }));
  expect(ledger.faultsIn(records, 0)).toHaveLength(faultCount);
});
