import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConnectionError, ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { batchOf, Client, KIB, MIB, ownBroker, valuesOf } from '../broker/client.ts';

const TOPIC = 'traced-topic';
const MARK = 'traced-payload';
/** Too large for a file of the journal, so its segment is synced instead. */
const OVERSIZED = MARK.padEnd(400 * KIB);

/** Restarts a broker that has a topic under strace, which leaves the broker as our own child. */
async function traced(settings, optionsFor) {
  const { broker, client } = await ownBroker({ 'log.journal.max.bytes': MIB, 'offsets.topic.num.partitions': 1 });
  await client.createTopic(TOPIC, settings);
  await client.produce(TOPIC, batchOf(['earlier']));
  const tracePath = join(broker.dataDir, 'trace');
  broker.wrapper = ['strace', '-D', '-f', '-y', '-s', '1000', '-o', tracePath, ...optionsFor(broker)];
  await broker.restart();
  return { broker, client: await Client.of(broker), tracePath };
}

/** Each call, with the lines on which it starts and ends: those differ when another thread comes between. */
function callsIn(trace) {
  const calls = [];
  const latest = new Map();
  trace.split('\n').forEach((text, line) => {
    const [, thread, name, path] = /^(\d+) +(?:(\w+)\(\d+<(.*?)>|<\.\.\. \w+ resumed>)/.exec(text) ?? [];
    if (name) {
      calls.push({ name, path, text, start: line, end: Infinity });
      latest.set(thread, calls.at(-1));
    }
    if (thread && /\) += \d+( \(DELAYED\))?$/.test(text)) latest.get(thread).end = line;
  });
  return calls;
}

/** The files that got the mark, and were then synced, before the last answer about the topic began. */
async function syncedBeforeAnswer(settings, act) {
  // Slow syncs keep an answer that does not wait from coming second by luck.
  const options = ['-e', 'trace=/write,fsync,fdatasync', '-e', 'inject=fsync,fdatasync:delay_enter=30000'];
  const { broker, client, tracePath } = await traced(settings, () => options);
  expect(await act(client)).toBe(ErrorCode.None);
  expect(await broker.stop()).toBe(0);

  const calls = callsIn(readFileSync(tracePath, 'utf8'));
  const answer = calls.findLast(
    ({ path, text }) => path.startsWith('socket:') && text.includes(TOPIC) && !/^\d+ +\w+\([12]</.test(text),
  );
  const writes = calls.filter(
    ({ path, text, end }) => path.startsWith('/') && text.includes(MARK) && end < answer.start,
  );
  expect(writes).not.toEqual([]);
  const isSynced = (write) =>
    calls.some(
      ({ name, path, start, end }) =>
        name.endsWith('sync') && path === write.path && start > write.end && end < answer.start,
    );
  return writes.filter(isSynced).map(({ path }) => path);
}

const producing = (value) => async (client) => (await client.produce(TOPIC, batchOf([value]))).errorCode;

test('acks=all is answered after the journal is synced', async () => {
  expect(await syncedBeforeAnswer({}, producing(MARK))).toEqual([expect.stringMatching(/\.journal$/)]);
});

test('a batch that the journal cannot take is answered after its segment is synced', async () => {
  expect(await syncedBeforeAnswer({}, producing(OVERSIZED))).toEqual([expect.stringMatching(/\.log$/)]);
});

test('an offset commit is answered after a sync', async () => {
  const committing = async (client) => {
    await client.committed('group', TOPIC);
    return client.commit('group', TOPIC, 1, MARK);
  };
  expect(await syncedBeforeAnswer({}, committing)).not.toEqual([]);
});

test('with write.caching the answer does not wait for a sync', async () => {
  expect(await syncedBeforeAnswer({ 'write.caching': true }, producing(MARK))).toEqual([]);
});

test.each([
  ['the journal', MARK, () => ['-e', 'inject=fdatasync:error=EIO']],
  [
    'a segment',
    OVERSIZED,
    ({ dataDir }) => ['-P', join(dataDir, `${TOPIC}-0`, '00000000000000000000.log'), '-e', 'inject=fsync:error=EIO'],
  ],
])('a failed sync of %s stops the broker without an answer', async (_name, value, optionsFor) => {
  const { broker, client } = await traced({}, optionsFor);
  await expect(client.produce(TOPIC, batchOf([value]))).rejects.toThrow(ConnectionError);
  expect(await broker.exited()).toBeGreaterThan(0);
  expect(broker.log).toContain('EIO');

  broker.wrapper = [];
  await broker.start();
  expect(valuesOf(await (await Client.of(broker)).consume(TOPIC))[0]).toBe('earlier');
});
