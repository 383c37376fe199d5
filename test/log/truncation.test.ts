import { readLog } from '@millrace/log';
import { batchesIn } from '@millrace/records';
import { Random } from '@millrace/testing';
import { expect, test } from 'vitest';
import { batchOf, DATA_PATH, LogProcess, partitionId, recordsOf } from './log-process.ts';

const ORDERS = partitionId('orders');
const SETTINGS = { segmentBytes: 1500, indexIntervalBytes: 200 };

async function open(process) {
  await process.run(process.open([ORDERS]));
  return process.logOf(ORDERS, SETTINGS);
}

function copies(from, to, leaderEpoch) {
  return Array.from({ length: to - from }, (_, index) => {
    const batch = batchOf([['key', `epoch ${leaderEpoch}`.padEnd(80)]], from + index);
    batch.stamp(from + index, leaderEpoch);
    return batch;
  });
}

const epochsOf = (log) =>
  recordsOf(log, 400)
    .map(({ value }) => value[6])
    .join('');

test('a crash at any step of a truncation leaves the old log or the new, and never a mixture', async () => {
  const outcomes = new Set();
  for (let seed = 0; seed < 300; seed++) {
    const random = new Random(seed);
    const process = new LogProcess(random);
    const log = await open(process);
    await process.run(log.appendCopies(copies(0, 20, 1)));
    if (random.chance(0.5)) await process.run(process.directory.checkpoint());
    await process.run(log.appendCopies(copies(20, 30, 1)));

    const offset = random.pick([0, 9, 18, random.below(30)]);
    let [steps, stage, crashed] = [random.below(30), 'truncating', undefined];
    const crash = () => (crashed ??= { stage, next: process.crash(random.pick(['process', 'power'])) });
    process.disk.onStep = () => steps-- === 0 && crash();
    await process.run(log.truncateTo(offset));
    stage = 'truncated';
    await process.run(log.appendCopies(copies(offset, offset + 3, 2)));
    stage = 'appended';
    await process.passMs(11_000);

    const kept = '1'.repeat(offset);
    const allowed = { truncating: `^${kept}1*$`, truncated: `^${kept}2*$`, appended: `^${kept}222$` };
    expect(epochsOf(await open(crash().next)), `seed ${seed}`).toMatch(new RegExp(allowed[crashed.stage]));
    outcomes.add(crashed.stage);
  }
  expect(outcomes.size).toBe(3);
});

test('a truncation takes epochs and times back, and leaves the bytes that a socket may hold as they were', async () => {
  const process = new LogProcess();
  const log = await open(process);
  await process.run(log.appendCopies([...copies(0, 4, 1), ...copies(4, 8, 3)]));
  const path = `${DATA_PATH}/orders-0/00000000000000000000.log`;
  const size = process.disk.sizeOf(path);

  await process.run(log.truncateTo(4));
  const [truncated] = log.contents.segments;
  expect([log.endOffset, log.contents.epochs.latest, truncated.maxTimestamp]).toEqual([4, 1, 3]);
  await process.run(log.appendCopies(copies(4, 6, 4)));
  expect([epochsOf(log), process.disk.sizeOf(path)]).toEqual(['111144', size]);

  await process.passMs(11_000);
  expect(process.disk.sizeOf(path)).toBe(size / 2);
});

test('copies with gaps between them, after a restart at a later offset, survive a power loss', async () => {
  const process = new LogProcess();
  const log = await open(process);
  await process.run(log.restartAt(100));
  await process.run(log.appendCopies([...copies(105, 106, 1), ...copies(300, 320, 1)]));

  const recovered = await open(process.crash('power'));
  expect(recovered.startOffset).toBe(100);
  expect(recordsOf(recovered).map(({ offset }) => offset)).toEqual(recordsOf(log).map(({ offset }) => offset));
  expect(recordsOf(recovered)).toHaveLength(21);
});

test('a checkpoint that sees a truncation does not let the journal undo it', async () => {
  const process = new LogProcess();
  const log = await open(process);
  // So many logs make a checkpoint pause between cutting the journal and looking at the last of them.
  const others = Array.from({ length: 100 }, (_, index) => process.logOf({ ...ORDERS, partition: index + 1 }));
  await process.run(Promise.all([...others, log].map((each) => each.appendCopies(copies(0, 3, 1)))));

  const { checkpoints } = process.directory.counts;
  void process.directory.checkpoint();
  await Promise.resolve();
  void log.appendCopies(copies(3, 4, 1)).catch(() => {});
  void log.truncateTo(3);
  while (process.directory.counts.checkpoints === checkpoints) await process.step();
  expect(epochsOf(await open(process.crash('process')))).toBe('111');
});

test('a replica can be dropped twice within the delay of its files', async () => {
  const process = new LogProcess();
  await open(process);
  for (let round = 0; round < 2; round++) {
    const log = process.logOf(ORDERS, { fileDeleteDelayMs: 60_000 });
    await process.run(log.appendCopies(copies(0, 1, 1)));
    await process.run(log.restartAt(0));
    process.directory.delete(ORDERS);
  }
  expect(process.disk.list(DATA_PATH).filter((name) => name.endsWith('.deleted'))).toHaveLength(2);
});

test("compaction keeps each epoch's first batch, so that a new replica learns where the epoch began", async () => {
  const process = new LogProcess();
  await open(process);
  const compaction = { deleteRetentionMs: 0, minDirtyRatio: 0, minLagMs: 0, maxLagMs: 1 };
  const log = process.logOf(ORDERS, { compaction });
  await process.run(log.appendCopies([...copies(0, 1, 1), ...copies(1, 4, 2), ...copies(4, 7, 3)]));
  await process.passMs(1000);

  const range = { offset: 0, endOffset: 7, maxBytes: 9999, atLeastOneBatch: true, keepsEmptyBatches: true };
  const batches = [...batchesIn(readLog(log.contents, range).region.read())];
  expect(batches.map((batch) => `${batch.baseOffset}@${batch.partitionLeaderEpoch}`)).toEqual([
    '0@1',
    '1@2',
    '4@3',
    '6@3',
  ]);
});
