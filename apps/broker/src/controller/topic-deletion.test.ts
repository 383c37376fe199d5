import { ErrorCode, NO_UUID, randomUuid } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { TestCluster } from './testing/cluster.ts';
import { decideTopicDeletion } from './topic-deletion.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

const byName = (name) => ({ name, topicId: NO_UUID });
const byId = (topicId) => ({ name: null, topicId });

test('topics go by name or by id, and free their names and partitions', () => {
  const cluster = new TestCluster();
  const [a, b] = cluster.create({ name: 'a.x', numPartitions: 3 }, { name: 'b' }, { name: 'c' });
  expect(cluster.commit(decideTopicDeletion(cluster.image, [byName('a.x'), byId(b.id)]))).toEqual([a, b]);
  expect(cluster.image.partitionCount).toBe(1);
  expect(cluster.create({ name: 'a_x' })).toMatchObject([{ name: 'a_x' }]);
});

test.each([
  ['an unknown name', () => [byName('other')], 'UnknownTopicOrPartition'],
  ['a name too long to quote', () => [byName('x'.repeat(32_767))], 'UnknownTopicOrPartition'],
  ['an unknown id', () => [byId(randomUuid())], 'UnknownTopicId'],
  ['neither name nor id', () => [byId(NO_UUID)], 'InvalidRequest'],
  ['both name and id', (topicId) => [{ name: 'orders', topicId }], 'InvalidRequest'],
  ['a name twice', () => [byName('orders'), byName('orders')], 'InvalidRequest'],
  ['a name and then its id', (id) => [byName('orders'), byId(id)], 'InvalidRequest'],
  ['the offsets topic', () => [byName(OFFSETS_TOPIC)], 'InvalidRequest'],
])('%s deletes nothing', (_, referencesTo, code) => {
  const cluster = new TestCluster();
  cluster.createAsBroker({ name: OFFSETS_TOPIC });
  const references = referencesTo(cluster.create({})[0].id);
  const refused = { errorCode: ErrorCode[code], errorMessage: expect.stringMatching(/^.{1,200}$/) };
  expect(decideTopicDeletion(cluster.image, references)).toEqual({
    records: [],
    result: references.map(() => refused),
  });
});
