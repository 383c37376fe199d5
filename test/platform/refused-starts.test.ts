import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { overrides, Sandbox } from './sandbox.ts';

let sandbox;
beforeEach(() => void (sandbox = new Sandbox()));

const broker = (properties = {}) => [
  'broker',
  ...overrides({ listeners: 'PLAINTEXT://127.0.0.1:0', 'admin.listener': '', 'log.dirs': 'data', ...properties }),
];
const runOnce = async (properties) => (await sandbox.start(broker(properties))).stop();

/** The message must be the last line, so no stack trace follows it. */
async function expectRefusal(commandArguments, message) {
  const run = await sandbox.run(commandArguments);
  const { status, stderr } = await run.stop();
  expect(run.firstLine).toBe('');
  expect(stderr.trimEnd().split('\n').at(-1)).toMatch(message);
  expect(status).toBe(1);
}

test('a taken port', async () => {
  const port = (await sandbox.start(broker())).ports.PLAINTEXT;

  const elsewhere = { 'log.dirs': 'other' };
  await expectRefusal(
    broker({ ...elsewhere, listeners: `PLAINTEXT://127.0.0.1:${port}` }),
    new RegExp(`port ${port} is in use.* listeners`),
  );
  await expectRefusal(
    broker({ ...elsewhere, 'admin.listener': `127.0.0.1:${port}` }),
    new RegExp(`port ${port} is in use.* admin.listener`),
  );
});

test('a locked directory, until its broker is killed', async () => {
  const owner = await sandbox.start(broker());
  await expectRefusal(broker(), /data is in use by another broker/);

  await owner.stop('SIGKILL');
  expect(await runOnce()).toMatchObject({ status: 0 });
});

test('a data directory of Apache Kafka', async () => {
  mkdirSync(join(sandbox.path, 'data', 'orders-0'), { recursive: true });
  writeFileSync(join(sandbox.path, 'data', 'meta.properties'), 'version=1\nnode.id=1\n');

  await expectRefusal(broker(), /data belongs to Apache Kafka/);
  await expectRefusal(broker({ 'log.dirs': 'other', 'metadata.log.dir': 'data' }), /data belongs to Apache Kafka/);
});

test("another node's directory", async () => {
  await runOnce({ 'node.id': 1 });

  await expectRefusal(broker({ 'node.id': 2 }), /data belongs to node 1, but node.id is 2/);
});

test('a log directory that is missing, until it is back', async () => {
  const both = { 'log.dirs': 'first,second' };
  await runOnce(both);
  await expectRefusal(broker({ 'log.dirs': 'first' }), /held logs of this broker, and is not in log.dirs/);

  renameSync(join(sandbox.path, 'second'), join(sandbox.path, 'moved'));
  await expectRefusal(broker(both), /held logs of this broker, and is not in log.dirs/);
  expect(await runOnce({ 'log.dirs': 'first,moved' })).toMatchObject({ status: 0 });
});

test('data whose metadata is elsewhere or gone', async () => {
  await runOnce();
  const message = /data belongs to cluster .* is empty. Check log.dirs and metadata.log.dir/;
  await expectRefusal(broker({ 'metadata.log.dir': 'elsewhere' }), message);
  expect(await runOnce()).toMatchObject({ status: 0 });

  rmSync(join(sandbox.path, 'data', '__cluster_metadata'), { recursive: true });
  await expectRefusal(broker(), message);
});

test('an unknown format version', async () => {
  await runOnce();
  const path = join(sandbox.path, 'data', 'directory.json');
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), formatVersion: 99 }));

  await expectRefusal(broker(), /data has format version 99, and this release reads version 1/);
});

test('a properties file that does not exist', async () => {
  await expectRefusal([...broker(), 'absent.properties'], /Cannot read the properties file absent.properties/);
});

test('a log directory that cannot be created', async () => {
  writeFileSync(join(sandbox.path, 'data'), '');

  await expectRefusal(broker(), /data.*log\.dirs/);
});

test('data whose controller has lost its disk and founded a cluster of the same id', async () => {
  const same = { 'cluster.id': 'MkU3OEVBNTcwNTJENDM2Qk', 'metadata.log.dir': 'metadata' };
  await runOnce({ ...same, 'log.dirs': 'data' });
  const folder = join(sandbox.path, 'data', 'orders-0');
  mkdirSync(folder);
  writeFileSync(join(folder, 'partition.metadata'), 'version: 0\ntopic_id: q1w2e3r4t5y6u7i8o9p0aa\n');
  await runOnce({ ...same, 'log.dirs': 'other', 'metadata.log.dir': 'new' });

  await expectRefusal(
    broker({ ...same, 'log.dirs': 'data,other', 'metadata.log.dir': 'new' }),
    /knows neither that topic/,
  );
  expect(readFileSync(join(folder, 'partition.metadata'), 'utf8')).toContain('topic_id');
});
