import { NO_UUID } from '@millrace/protocol';
import { silentLogger } from '@millrace/service';
import { expect, test } from 'vitest';
import { encodeChange } from './change-codec.ts';
import { MetadataFeed } from './metadata-feed.ts';
import { TestCluster } from './testing/cluster.ts';

/** More partitions than one entry holds, and enough records for a snapshot to fall due once they are gone. */
const MANY = 30_000;

function setUp() {
  const [snapshots, changes] = [[], []];
  const feed = new MetadataFeed({ compact: (chunks) => snapshots.push(chunks) }, silentLogger);
  feed.onChange((records) => changes.push(records));
  return { feed, snapshots, changes, apply: (entries) => feed.apply(entries, feed.offset + entries.length) };
}

function largeChange() {
  const cluster = new TestCluster();
  const [{ id, partitions }] = cluster.create({});
  cluster.apply(Array.from({ length: MANY }, (_, index) => ({ ...partitions[0], index })));
  return { entries: encodeChange(cluster.image.snapshot()), topicId: id };
}

/** Reads the image without `snapshot`, which is under test. */
function contentsOf(image) {
  const { brokers, topicsById, topicsByName, nextProducerId, partitionCount } = image;
  const overrides = [image.brokerOverrides(1), image.brokerOverrides(-1)];
  return { brokers, topicsById, topicsByName, nextProducerId, partitionCount, overrides };
}

test('a change shows whole or not at all, and a snapshot is offered only between changes', () => {
  const { feed, snapshots, changes, apply } = setUp();
  const { entries, topicId } = largeChange();
  apply(entries.slice(0, -1));
  expect([feed.image.partitionCount, changes]).toEqual([0, []]);
  apply(entries.slice(-1));
  expect([feed.image.partitionCount, changes.length]).toEqual([MANY, 1]);

  apply([...encodeChange([{ kind: 'topic-removed', topicId }]), entries[0]]);
  expect(snapshots).toEqual([]);
  apply(encodeChange([]));
  expect([feed.image.partitionCount, changes.length, snapshots.length]).toEqual([0, 2, 1]);
  expect(Buffer.concat(snapshots[0]).length).toBeLessThan(2000);
});

test('a few large records make a snapshot due, and later when the state is large too', () => {
  const { snapshots, apply } = setUp();
  const overrides = ['a', 'b'].map((name) => ({ name, value: 'x'.repeat(2 ** 15 - 1) }));
  const writeMebibytes = (count, nodeIdOf) => {
    for (let turn = 0; turn < 16 * count; turn++) {
      apply(encodeChange([{ kind: 'broker-config', nodeId: nodeIdOf(turn), overrides }]));
    }
    return snapshots.length;
  };
  expect([writeMebibytes(8, (turn) => turn), writeMebibytes(15, () => 0), writeMebibytes(2, () => 0)]).toEqual([
    1, 1, 2,
  ]);
});

test('a snapshot replaces all that came before, and listeners hear what has gone', () => {
  const { feed, changes, apply } = setUp();
  const cluster = new TestCluster({ brokerIds: [1, 2] });
  const [kept, gone] = cluster.create({ name: 'kept', overrides: new Map([['retention.ms', '5']]) }, { name: 'again' });
  apply(encodeChange(cluster.image.snapshot()));
  const keptObject = feed.image.topicsById.get(kept.id);

  cluster.configure(kept.id, {});
  cluster.fence(2);
  cluster.apply([
    { kind: 'topic-removed', topicId: gone.id },
    { kind: 'broker-removed', nodeId: 2 },
    { kind: 'producer-ids', nextProducerId: 2000 },
    { kind: 'broker-config', nodeId: 1, overrides: [{ name: 'log.retention.ms', value: '6' }] },
    { kind: 'broker-config', nodeId: -1, overrides: [{ name: 'log.retention.ms', value: '7' }] },
  ]);
  cluster.create({ name: 'again', numPartitions: 2 });
  feed.restore(encodeChange(cluster.image.snapshot()), 50);

  expect(contentsOf(feed.image)).toEqual(contentsOf(cluster.image));
  expect(feed.image.topicsById.get(kept.id)).toBe(keptObject);
  expect(changes[1]).toContainEqual({ kind: 'topic-removed', topicId: gone.id });
  expect(changes[1].filter(({ kind }) => kind === 'partition')).toHaveLength(3);
});

test('a waiter goes on only when its offset is applied', async () => {
  const { feed, apply } = setUp();
  const seen = feed.whenApplied(2).then(() => feed.image.topicsById.size);
  apply(encodeChange([]));
  await Promise.resolve();
  await feed.whenApplied(1);
  apply(encodeChange([{ kind: 'topic', topicId: NO_UUID, name: 'a' }]));
  expect(await seen).toBe(1);
});
