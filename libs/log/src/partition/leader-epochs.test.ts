import { expect, test } from 'vitest';
import { LeaderEpochs } from './leader-epochs.ts';

const history = () =>
  new LeaderEpochs([
    { epoch: 2, startOffset: 10 },
    { epoch: 5, startOffset: 40 },
  ]);

test.each([
  ['the current epoch ends with the log', 7, { epoch: 7, endOffset: 90 }],
  ['the last epoch with records ends where the current one starts', 5, { epoch: 5, endOffset: 90 }],
  ['a past epoch ends where the next starts', 2, { epoch: 2, endOffset: 40 }],
  ['an epoch without records stands for the one before it', 4, { epoch: 2, endOffset: 40 }],
  ['an epoch older than all ends at the first start', 1, { epoch: 1, endOffset: 10 }],
  ['a future epoch is unknown', 8, { epoch: -1, endOffset: -1 }],
  ['no epoch is unknown', -1, { epoch: -1, endOffset: -1 }],
])('%s', (_name, epoch, expected) => {
  expect(history().endOf(epoch, { epoch: 7, endOffset: 90 })).toEqual(expected);
});

test('the first epoch moves up with the start of the log', () => {
  const epochs = history();
  epochs.forgetBefore(45);
  expect(epochs.all).toEqual([{ epoch: 5, startOffset: 45 }]);
});
