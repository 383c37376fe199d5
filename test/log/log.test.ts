import { DamagedLogError, findBatchByTime, LockedDirectory, readLog, StorageError } from '@millrace/log';
import { batchesIn } from '@millrace/records';
import { describe, expect, test } from 'vitest';
import { batchesOf, batchOf, DATA_PATH, LogProcess, partitionId, recordsOf } from './log-process.ts';

const ORDERS = partitionId('orders');
const FOLDER = `${DATA_PATH}/orders-0`;
const FIRST_SEGMENT = `${FOLDER}/00000000000000000000.log`;
const DURABLE = { leaderEpoch: 0, durable: true };
const UNSYNCED = { leaderEpoch: 0, durable: false };
const COMPACTION = { deleteRetentionMs: 1000, minDirtyRatio: 0, minLagMs: 0, maxLagMs: Infinity };

async function open(settings = {}, process = new LogProcess()) {
  await process.run(process.open([ORDERS]));
  const log = process.logOf(ORDERS, settings);
  const append = (entries, options = DURABLE, timestamp = process.clock.now()) =>
    process.run(log.append(batchOf(entries, timestamp), options));
  const appendMany = async (count, options = DURABLE) => {
    for (let index = 0; index < count; index++) await append([[`key${index}`, 'x'.repeat(100)]], options, index * 10);
  };
  return { process, log, append, appendMany, disk: process.disk };
}

async function restart(process, settings = {}, damage = (_disk): unknown => undefined) {
  await process.run(process.close());
  const next = process.crash('power');
  await next.run(Promise.resolve(damage(next.disk)));
  return open(settings, next);
}

function flipByte(disk, path, position) {
  const file = disk.open(path, 'existing');
  const byte = Buffer.alloc(1);
  file.read(byte, position);
  file.write([Buffer.of(byte[0] ^ 1)], position);
}

describe('durability', () => {
  test('a durable append is neither answered nor readable before its sync has ended', async () => {
    const { process, log, disk } = await open();
    let isAnswered = false;
    void log.append(batchOf([['a', '1']], 0), DURABLE).then(() => (isAnswered = true));
    process.clock.advanceMs(0);
    await new Promise(setImmediate);
    expect([disk.sizeOf(FIRST_SEGMENT) > 0, isAnswered, log.safeOffset]).toEqual([true, false, 0]);

    await process.settle();
    expect([isAnswered, log.safeOffset]).toEqual([true, 1]);
  });

  test('one sync of the journal covers the appends of a turn to every partition', async () => {
    const { process } = await open();
    const logs = Array.from({ length: 20 }, (_, partition) => process.logOf({ ...ORDERS, partition }));
    await process.run(Promise.all(logs.map((log) => log.append(batchOf([['a', '1']], 0), DURABLE))));
    expect(process.directory.counts.journalSyncs).toBe(1);
  });

  test('after a failed sync nothing is answered, even when later syncs would succeed', async () => {
    const { process, log, disk, append } = await open();
    disk.failsSyncs = true;
    await expect(append([['a', '1']])).rejects.toThrow('stuck');
    disk.failsSyncs = false;
    await expect(append([['b', '2']])).rejects.toThrow('stuck');
    expect(log.safeOffset).toBe(0);
    expect((await process.directory.failed).message).toContain('EIO');
  });

  test('offsets that were read before a power loss are not given out again, and a mere crash leaves no gap', async () => {
    const { process, appendMany } = await open();
    await appendMany(100, UNSYNCED);
    expect((await open({}, process.crash('process'))).log.endOffset).toBe(100);
    expect((await open({}, process.crash('power'))).log.endOffset).toBeGreaterThan(1_000_000);

    await process.passMs(2000);
    expect((await open({}, process.crash('power'))).log.endOffset).toBe(100);
  });

  test.each([
    [{ flushMessages: 3 }, 0, 3],
    [{ flushMs: 50 }, 49, 0],
    [{ flushMs: 50 }, 50, 4],
  ])('with %o, after %i ms, %i of four unsynced appends are on disk', async (settings, waitMs, durableCount) => {
    const { process, log, appendMany } = await open(settings);
    await appendMany(3, UNSYNCED);
    void log.append(batchOf([['a', '1']], 0), UNSYNCED);
    if (waitMs > 0) await process.passMs(waitMs);
    expect(log.durability.tracker.durableOffset).toBe(durableCount);
  });

  test('a full disk refuses appends, lets retention free it, and then takes appends again', async () => {
    const { process, log, disk, append } = await open({ segmentBytes: 100_000 });
    const large = [['a', 'x'.repeat(90_000)]];
    disk.capacityBytes = disk.usedBytes + 3_000_000;
    const fill = async () => {
      for (;;) await append(large);
    };
    await expect(fill()).rejects.toThrow(StorageError);
    expect(recordsOf(log)).toHaveLength(33);
    await process.passMs(1000);
    await expect(append([['b', '1']])).rejects.toThrow('the disk is full');

    log.settings = { ...log.settings, retentionBytes: 100_000 };
    await process.passMs(2000);
    await append([['b', '1']]);
    expect(recordsOf(log).map(({ offset }) => offset)).toEqual([31, 32, 33]);
  });
});

describe('damage', () => {
  test.each([
    [
      'a short segment',
      (disk) => disk.open(FIRST_SEGMENT, 'existing').truncate(100),
      /had been synced, but it has 100/,
    ],
    ['a missing segment', (disk) => disk.remove(FIRST_SEGMENT), /had been synced, but it has 0/],
    ['a missing folder', (disk) => disk.remove(FOLDER), /orders-0 is damaged: it is missing/],
    ['a corrupt checkpoint', (disk) => flipByte(disk, `${DATA_PATH}/checkpoint`, 30), /checksum/],
    ['a missing checkpoint', (disk) => disk.remove(`${DATA_PATH}/checkpoint`), /checkpoint is damaged: it is missing/],
  ])('%s stops the start', async (_name, damage, message) => {
    const { process, appendMany } = await open();
    await appendMany(5);
    await expect(restart(process, {}, damage)).rejects.toThrow(message);
  });

  test('a corrupt journal frame is reported when a later one shows that it had been synced', async () => {
    const { process, appendMany } = await open();
    await appendMany(3);
    const next = process.crash('power');
    flipByte(next.disk, `${DATA_PATH}/journal/0.journal`, 100);
    await expect(open({}, next)).rejects.toThrow(DamagedLogError);
  });

  test('without checkpoint and journal, all is rebuilt from the segments', async () => {
    const settings = { segmentBytes: 1000, compaction: COMPACTION };
    const { process, log, appendMany } = await open(settings);
    await appendMany(20);
    await appendMany(10);
    await process.passMs(500);
    const before = recordsOf(log);
    expect(before.length).toBeLessThan(30);

    const removeBoth = (disk) =>
      Promise.all(['checkpoint', 'journal'].map((name) => disk.remove(`${DATA_PATH}/${name}`)));
    expect(recordsOf((await restart(process, settings, removeBoth)).log)).toEqual(before);
  });

  test.each([
    ['missing', (disk, path) => disk.remove(path)],
    ['corrupt', (disk, path) => disk.open(path, 'existing').write([Buffer.alloc(disk.sizeOf(path), 1)], 0)],
  ])('an index that is %s is rebuilt', async (_name, damage) => {
    const { process, log, appendMany } = await open({ indexIntervalBytes: 0 });
    await appendMany(80);
    const before = recordsOf(log);
    const next = await restart(process, {}, (disk) => damage(disk, `${FOLDER}/00000000000000000000-0.idx`));
    expect(recordsOf(next.log, 1)).toEqual(before);
  });

  test('a folder that is not a partition of ours is left alone', async () => {
    const { process } = await open();
    const { disk } = await restart(process, {}, (disk) => {
      disk.makeDirectory(`${DATA_PATH}/backup-1`);
      disk.open(`${DATA_PATH}/backup-1/notes.txt`, 'create');
    });
    expect(disk.list(`${DATA_PATH}/backup-1`)).toEqual(['notes.txt']);
  });

  test('two topics never share a folder, as they would where file names ignore case', async () => {
    const { process, log, append } = await open();
    await append([['a', '1']]);
    const twin = process.logOf(partitionId('orders', 1));
    await expect(process.run(twin.append(batchOf([['b', 'a longer value']], 0), DURABLE))).rejects.toThrow(
      'another topic',
    );
    expect(recordsOf(log)).toEqual([{ offset: 0, key: 'a', value: '1' }]);
  });

  test('a directory serves one process at a time', async () => {
    const { disk } = await open();
    expect(() => new LockedDirectory(disk, DATA_PATH, 1)).toThrow('in use by another broker');
  });
});

describe('reading', () => {
  test('every offset and time is found, through the index in memory and the one on disk', async () => {
    const settings = { segmentBytes: 20_000, indexIntervalBytes: 300 };
    const first = await open(settings);
    await first.appendMany(300);
    const expectFound = async ({ process, log }) => {
      for (let offset = 0; offset < 300; offset += 7) {
        const read = readLog(log.contents, { offset, endOffset: 300, maxBytes: 1, atLeastOneBatch: true });
        expect([...batchesIn(read.region.read())].map(({ baseOffset }) => baseOffset)).toEqual([offset]);
        expect((await process.run(findBatchByTime(log.contents, offset * 10 - 5, 0))).baseOffset).toBe(offset);
      }
      expect(await process.run(findBatchByTime(log.contents, 3000, 0))).toBeUndefined();
    };
    await expectFound(first);
    await expectFound(await restart(first.process, settings));
  });

  test('a read gives whole batches within its limits', async () => {
    const { log, appendMany } = await open();
    await appendMany(10);
    const { size } = batchesOf(log)[0];
    const lengthOf = (range) =>
      readLog(log.contents, { offset: 2, endOffset: 10, atLeastOneBatch: false, ...range })?.region.length;
    expect(lengthOf({ maxBytes: 3 * size + 5 })).toBe(3 * size);
    expect(lengthOf({ maxBytes: 9999, endOffset: 4 })).toBe(2 * size);
    expect(lengthOf({ maxBytes: size - 1 })).toBeUndefined();
    expect(lengthOf({ maxBytes: size - 1, atLeastOneBatch: true })).toBe(size);
  });

  test('a retained region outlives its segment and its topic', async () => {
    const { process, log, disk, appendMany } = await open();
    await appendMany(3);
    const { region } = readLog(log.contents, { offset: 0, endOffset: 3, maxBytes: 9999, atLeastOneBatch: true });
    const bytes = region.read();
    region.retain();
    await process.run(log.deleteBefore(3));
    process.directory.delete(ORDERS);
    await process.passMs(5000);
    expect(region.read()).toEqual(bytes);

    region.release();
    await process.passMs(5000);
    expect(disk.list(DATA_PATH).sort()).toEqual(['checkpoint', 'directory.json', 'journal', 'reserve']);
  });
});

describe('cleaning', () => {
  test('segments roll by age, and expire by time even when a record claims to be from the future', async () => {
    const { process, log, disk, append } = await open({ segmentMs: 1000, retentionMs: 3000 });
    await append([['a', '1']], DURABLE, process.clock.now() + 1e9);
    await process.passMs(2000);
    await append([['b', '2']]);
    await process.passMs(1500);
    expect(recordsOf(log).map(({ key }) => key)).toEqual(['b']);

    await process.passMs(2000);
    expect([log.startOffset, log.endOffset, disk.list(FOLDER)]).toEqual([2, 2, ['partition.metadata']]);
  });

  test('a tombstone outlasts its values by delete.retention.ms, and then goes from an idle log too', async () => {
    const { process, log, append } = await open({ compaction: { ...COMPACTION, maxLagMs: 100 } });
    await append([
      ['a', '1'],
      ['b', '1'],
    ]);
    await append([
      ['a', null],
      ['b', '2'],
    ]);
    await process.passMs(1000);
    expect(recordsOf(log)).toEqual([
      { offset: 2, key: 'a', value: null },
      { offset: 3, key: 'b', value: '2' },
    ]);

    await process.passMs(1000);
    expect(recordsOf(log)).toEqual([{ offset: 3, key: 'b', value: '2' }]);
  });

  test('records younger than the minimum lag are not compacted', async () => {
    const { process, log, append } = await open({ segmentBytes: 100, compaction: { ...COMPACTION, minLagMs: 5000 } });
    for (const value of ['1', '2', '3']) await append([['a', value]]);
    await process.passMs(4000);
    expect(recordsOf(log)).toHaveLength(3);
    await process.passMs(2000);
    expect(recordsOf(log).map(({ value }) => value)).toEqual(['2', '3']);
  });

  test("a producer's last batch stays when it is emptied, and readers are taken past it", async () => {
    const { process, log, append } = await open({ segmentBytes: 100, compaction: COMPACTION });
    const idempotent = batchOf([['a', '1']], process.clock.now(), { producerId: 4, producerEpoch: 0, baseSequence: 0 });
    await process.run(log.append(idempotent, DURABLE));
    for (const value of ['2', '3']) await append([['a', value]]);
    await process.passMs(500);
    expect(log.contents.segments[0].size).toBe(61);
    expect(batchesOf(log).map(({ baseOffset }) => baseOffset)).toEqual([1, 2]);
  });
});
