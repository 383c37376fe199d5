import {
  CreatePartitions,
  CreateTopics,
  DeleteRecords,
  DeleteTopics,
  ErrorCode,
  Metadata,
  NO_UUID,
  randomUuid,
} from '@millrace/protocol';
import { startBrokerProcess } from '@millrace/testing';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { describe, expect, onTestFinished, test } from 'vitest';

const codes = (results) => results.map(({ errorCode }) => errorCode);
const named = (...names) => names.map((name) => ({ name }));

async function setUp(properties) {
  const broker = await startBrokerProcess(properties);
  onTestFinished(() => broker.close());
  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });

  async function send(api, version, request) {
    const connection = await broker.connect();
    return connection.send(api, version, request).finally(() => connection.close());
  }
  async function using(client, work) {
    await client.connect();
    return work(client).finally(() => client.disconnect());
  }
  const lookUp = async (topics, version = 12, allowAutoTopicCreation = false) =>
    (await send(Metadata, version, { topics, allowAutoTopicCreation })).topics;

  return {
    broker,
    send,
    lookUp,
    admin: (work) => using(kafka.admin(), work),
    names: async () => (await lookUp(null)).map(({ name }) => name),
    create: async (topics, { version = 7, validateOnly = false } = {}) => {
      const defaults = { numPartitions: -1, replicationFactor: -1, assignments: [], configs: [] };
      const request = { topics: topics.map((topic) => ({ ...defaults, ...topic })), validateOnly };
      return (await send(CreateTopics, version, request)).topics;
    },
    produce: (topic, count) =>
      using(kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }), (producer) =>
        producer.send({ topic, messages: Array.from({ length: count }, () => ({ key: 'k', value: 'v' })) }),
      ),
  };
}

describe('Metadata', () => {
  test('each version has its way to ask for all topics, for none, and for some', async () => {
    const { create, lookUp } = await setUp();
    await create(named('a', 'b'));
    for (let version = 0; version <= 12; version++) {
      const namesOf = async (topics) => (await lookUp(topics, version, version < 4)).map(({ name }) => name);
      expect(await namesOf(version === 0 ? [] : null)).toEqual(['a', 'b']);
      expect(await namesOf([])).toHaveLength(version === 0 ? 2 : 0);
      expect(await namesOf(named('b', 'b'))).toEqual(['b']);
    }
  });

  test('topics are found by id from version 12', async () => {
    const { create, lookUp } = await setUp();
    const [{ topicId }] = await create(named('a'));
    const unknownId = randomUuid();
    expect(await lookUp([{ name: null, topicId }, { name: '', topicId: unknownId }, { name: 'a' }])).toMatchObject([
      { errorCode: ErrorCode.None, name: 'a', topicId },
      { errorCode: ErrorCode.UnknownTopicId, name: null, topicId: unknownId },
    ]);
    expect(codes(await lookUp([{ name: null, topicId }], 11))).toEqual([ErrorCode.InvalidRequest]);
  });

  test('missing topics are created and described in the same answer, when they can be', async () => {
    const { lookUp, names } = await setUp({ 'num.partitions': 2, 'max.partitions': 5 });
    expect(codes(await lookUp(named('a.b', 'a b')))).toEqual([
      ErrorCode.UnknownTopicOrPartition,
      ErrorCode.InvalidTopicException,
    ]);

    const partitions = [0, 1].map((partitionIndex) => ({
      partitionIndex,
      leaderId: 1,
      replicaNodes: [1],
      isrNodes: [1],
    }));
    expect(await lookUp(named('a.b', 'a_b', 'a b', '__consumer_offsets', 'c', 'd'), 12, true)).toMatchObject([
      { errorCode: ErrorCode.None, partitions },
      { errorCode: ErrorCode.InvalidTopicException },
      { errorCode: ErrorCode.InvalidTopicException },
      { errorCode: ErrorCode.UnknownTopicOrPartition, isInternal: true },
      { errorCode: ErrorCode.None, partitions },
      { errorCode: ErrorCode.PolicyViolation },
    ]);
    expect(await names()).toEqual(['a.b', 'c']);
  });

  test('clients that race to create a topic all get the same one', async () => {
    const { lookUp } = await setUp();
    const answers = await Promise.all(Array.from({ length: 8 }, () => lookUp(named('raced'), 12, true)));
    expect(answers[0]).toMatchObject([{ errorCode: ErrorCode.None }]);
    expect(answers).toEqual(answers.map(() => answers[0]));
  });
});

test('automatic creation and deletion can be turned off', async () => {
  const { create, lookUp, send, names } = await setUp({
    'auto.create.topics.enable': false,
    'delete.topic.enable': false,
  });
  await create(named('kept'));
  expect(codes(await lookUp(named('other'), 12, true))).toEqual([ErrorCode.UnknownTopicOrPartition]);
  const remove = async (version) =>
    codes((await send(DeleteTopics, version, { topicNames: ['kept'], timeoutMs: 0 })).responses);
  expect(await remove(2)).toEqual([ErrorCode.InvalidRequest]);
  expect(await remove(3)).toEqual([ErrorCode.TopicDeletionDisabled]);
  expect(await names()).toEqual(['kept']);
});

describe('CreateTopics', () => {
  test('describes the new topic, and with validateOnly does no more', async () => {
    const { create, names } = await setUp({ 'log.segment.bytes': 5000 });
    const topic = { name: 'a', numPartitions: 3, configs: [{ name: 'retention.ms', value: '5' }] };
    const configs = expect.arrayContaining([
      expect.objectContaining({ name: 'retention.ms', value: '5', configSource: 1 }),
      expect.objectContaining({ name: 'segment.bytes', value: '5000', configSource: 4 }),
    ]);
    const description = { errorCode: ErrorCode.None, numPartitions: 3, replicationFactor: 1, configs };
    expect(await create([topic], { validateOnly: true })).toMatchObject([description]);
    expect(await names()).toEqual([]);
    expect(await create([topic])).toMatchObject([description]);
    expect(await names()).toEqual(['a']);
  });

  test('answers each name once, in every version', async () => {
    const { create } = await setUp();
    for (let version = 0; version <= 7; version++) {
      const results = await create(named('twice', `v${version}`, 'twice', '€'.repeat(10_922)), { version });
      expect(codes(results)).toEqual([ErrorCode.InvalidRequest, ErrorCode.None, ErrorCode.InvalidTopicException]);
    }
  });

  test('takes 10,000 topics at once, and no more', async () => {
    const { create, names } = await setUp();
    const topics = Array.from({ length: 10_001 }, (_, index) => ({ name: `t.${index}` }));
    expect(new Set(codes(await create(topics)))).toEqual(new Set([ErrorCode.PolicyViolation]));
    await create(topics.slice(1));
    expect(await names()).toHaveLength(10_000);
  });
});

test('a topic is grown and deleted by its id', async () => {
  const { create, lookUp, send, names } = await setUp();
  const [{ topicId }] = await create(named('a'));
  const grow = async (validateOnly) => {
    const topics = [{ name: 'a', count: 2, assignments: [{ brokerIds: [1] }] }];
    return codes((await send(CreatePartitions, 3, { topics, timeoutMs: 0, validateOnly })).results);
  };
  expect([await grow(true), await grow(false), await grow(false)]).toEqual([[0], [0], [ErrorCode.InvalidPartitions]]);
  expect((await lookUp(named('a')))[0].partitions).toHaveLength(2);

  const { responses } = await send(DeleteTopics, 6, {
    topics: [{ topicId }, { name: 'b', topicId: NO_UUID }],
    timeoutMs: 0,
  });
  expect(responses).toMatchObject([
    { name: 'a', topicId, errorCode: ErrorCode.None },
    { name: 'b', errorCode: ErrorCode.UnknownTopicOrPartition },
  ]);
  expect(await names()).toEqual([]);
});

test.each(['SIGTERM', 'SIGKILL'])("what KafkaJS's admin client does outlasts %s", async (signal) => {
  const { broker, admin, produce, lookUp } = await setUp();
  const topics = ['grown', 'trimmed', 'gone', 'reborn'].map((topic) => ({ topic }));
  expect(await admin((client) => client.createTopics({ topics }))).toBe(true);
  await produce('trimmed', 10);
  await produce('reborn', 10);
  await admin(async (client) => {
    await client.createPartitions({ topicPartitions: [{ topic: 'grown', count: 3 }] });
    await client.deleteTopicRecords({ topic: 'trimmed', partitions: [{ partition: 0, offset: '4' }] });
    await client.deleteTopics({ topics: ['gone', 'reborn'] });
    await client.createTopics({ topics: [{ topic: 'reborn' }] });
  });
  const idsOf = async () => (await lookUp(null)).map(({ topicId }) => topicId);
  const ids = await idsOf();

  await broker.restart(signal);
  expect(await idsOf()).toEqual(ids);
  await admin(async (client) => {
    expect(await client.listTopics()).toEqual(['grown', 'trimmed', 'reborn']);
    expect(await client.createTopics({ topics: [{ topic: 'grown' }] })).toBe(false);
    expect(await client.fetchTopicOffsets('grown')).toHaveLength(3);
    expect(await client.fetchTopicOffsets('trimmed')).toMatchObject([{ low: '4', high: '10' }]);
    expect(await client.fetchTopicOffsets('reborn')).toMatchObject([{ low: '0', high: '0' }]);
  });
});

test('DeleteRecords moves the start forward only, and only where the policy allows', async () => {
  const { create, produce, send, admin } = await setUp({ 'offsets.topic.num.partitions': 1 });
  await create([{ name: 'a' }, { name: 'compact', configs: [{ name: 'cleanup.policy', value: 'compact' }] }]);
  await produce('a', 10);
  await admin((client) => client.fetchOffsets({ groupId: 'makes-the-offsets-topic' }));

  for (const [name, partitionIndex, offset, errorCode, lowWatermark] of [
    ['a', 0, 4, ErrorCode.None, 4],
    ['a', 0, 2, ErrorCode.None, 4],
    ['a', 0, 11, ErrorCode.OffsetOutOfRange, -1],
    ['a', 0, -2, ErrorCode.OffsetOutOfRange, -1],
    ['a', 0, -1, ErrorCode.None, 10],
    ['a', 1, 0, ErrorCode.UnknownTopicOrPartition, -1],
    ['other', 0, 0, ErrorCode.UnknownTopicOrPartition, -1],
    ['compact', 0, 0, ErrorCode.PolicyViolation, -1],
    ['__consumer_offsets', 0, 0, ErrorCode.InvalidTopicException, -1],
  ]) {
    const { topics } = await send(DeleteRecords, 2, {
      topics: [{ name, partitions: [{ partitionIndex, offset }] }],
      timeoutMs: 0,
    });
    expect(topics).toEqual([{ name, partitions: [{ partitionIndex, errorCode, lowWatermark }] }]);
  }
});
