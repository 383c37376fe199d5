import { StorageError } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { silentLogger } from '@millrace/service';
import { expect, test } from 'vitest';
import { Controller } from './controller.ts';
import { newTopic, TestCluster } from './testing/cluster.ts';
import { createTopic } from './topic-creation.ts';

/** More partitions than one entry holds, and enough records for a snapshot to fall due once they are gone. */
const MANY = 30_000;

class MemoryLog {
  entries = [];
  /** How many more entries it takes. */
  room = Infinity;
  canCompact = true;

  async *replay() {
    yield* this.entries;
  }

  async append(entries) {
    for (const entry of entries) {
      await Promise.resolve();
      if (this.room-- <= 0) throw new StorageError('The disk is full.');
      this.entries.push(entry);
    }
  }

  async compact(chunks) {
    if (!this.canCompact) throw new StorageError('The disk is full.');
    this.entries = [...chunks];
  }
}

async function setUp() {
  const { image, config } = new TestCluster();
  const log = new MemoryLog();
  const controller = await Controller.open(log, silentLogger);
  const write = (...records) => controller.change(() => ({ records, result: undefined }));
  await write(...image.brokers.values(), { kind: 'cluster', clusterId: 'c' });
  return {
    log,
    controller,
    write,
    create: (topic) => createTopic({ controller, config }, newTopic(topic)),
    remove: (name) => write({ kind: 'topic-removed', topicId: controller.image.topicsByName.get(name).id }),
    replayed: async () => (await Controller.open(log, silentLogger)).image,
  };
}

const namesIn = (image) => [...image.topicsByName.keys()];

/** Reads the image without `snapshot`, which is under test. */
function contentsOf(image) {
  const { clusterId, brokers, topicsById, topicsByName, nextProducerId, partitionCount } = image;
  const overrides = [image.brokerOverrides(1), image.brokerOverrides(-1)];
  return { clusterId, brokers, topicsById, topicsByName, nextProducerId, partitionCount, overrides };
}

test('each operation sees the one before it', async () => {
  const { create } = await setUp();
  expect(await Promise.all([create({}), create({})])).toMatchObject([
    undefined,
    { errorCode: ErrorCode.TopicAlreadyExists },
  ]);
});

test('a change shows only once it is stored, and listeners hear of it before its caller', async () => {
  const { controller, log, create } = await setUp();
  const events = [];
  const append = log.append.bind(log);
  log.append = (entries) => append(entries).then(() => events.push(['stored', namesIn(controller.image)]));
  controller.onChange(() => events.push(['heard', namesIn(controller.image)]));
  await create({});
  expect(events).toEqual([
    ['stored', []],
    ['heard', ['orders']],
  ]);
});

test('a change that spans entries is replayed whole', async () => {
  const { log, create, replayed } = await setUp();
  await create({ numPartitions: MANY });
  expect(log.entries.length).toBeGreaterThan(2);
  expect((await replayed()).partitionCount).toBe(MANY);
});

test('a change whose append fails midway never applies, and later ones do', async () => {
  const { controller, log, create, replayed } = await setUp();
  const heard = [];
  controller.onChange((records) => heard.push(records[0].name));
  log.room = 1;
  expect(await create({ name: 'torn', numPartitions: MANY })).toEqual({
    errorCode: ErrorCode.KafkaStorageError,
    errorMessage: 'The disk is full.',
  });
  expect(log.entries).toHaveLength(2);
  expect(namesIn(await replayed())).toEqual([]);

  log.room = Infinity;
  await create({ name: 'whole' });
  expect(heard).toEqual(['whole']);
  expect(namesIn(controller.image)).toEqual(['whole']);
  expect(contentsOf(await replayed())).toEqual(contentsOf(controller.image));
});

test('an operation that throws fails alone', async () => {
  const { controller, create } = await setUp();
  const broken = controller.change(() => {
    throw new Error('broken');
  });
  await expect(broken).rejects.toThrow('broken');
  expect(await create({})).toBeUndefined();
});

test.each([
  ['replaces the history', true],
  ['fails and leaves the history', false],
])('replay gives the live image after a snapshot %s', async (_, canCompact) => {
  const { controller, log, write, create, remove, replayed } = await setUp();
  log.canCompact = canCompact;
  await create({ name: 'kept', numPartitions: 3, overrides: new Map([['retention.ms', '5']]) });
  await write(
    { kind: 'producer-ids', nextProducerId: 2000 },
    { kind: 'broker-config', nodeId: 1, overrides: [{ name: 'log.retention.ms', value: '6' }] },
    { kind: 'broker-config', nodeId: -1, overrides: [{ name: 'log.retention.ms', value: '7' }] },
  );
  await create({ name: 'gone', numPartitions: MANY });
  await remove('gone');
  await create({ name: 'later' });
  await controller.close();

  expect(Buffer.concat(log.entries).length < 2000).toBe(canCompact);
  expect(namesIn(controller.image)).toEqual(['kept', 'later']);
  expect(contentsOf(await replayed())).toEqual(contentsOf(controller.image));
});
