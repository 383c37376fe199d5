import {
  CreateTopics,
  DeleteGroups,
  DeleteTopics,
  DescribeGroups,
  ErrorCode,
  FindCoordinator,
  Heartbeat,
  JoinGroup,
  LeaveGroup,
  ListGroups,
  OffsetCommit,
  OffsetDelete,
  OffsetFetch,
  SyncGroup,
} from '@millrace/protocol';
import { startBrokerProcess } from '@millrace/testing';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

const PATIENTLY = { timeout: 40_000, interval: 20 };

async function setUp() {
  const broker = await startBrokerProcess();
  onTestFinished(() => broker.close());

  async function send(api, version, request) {
    const connection = await broker.connect();
    return connection.send(api, version, request).finally(() => connection.close());
  }
  const createOrders = () =>
    send(CreateTopics, 7, {
      topics: [{ name: 'orders', numPartitions: 4, replicationFactor: 1, assignments: [], configs: [] }],
      timeoutMs: 10_000,
    });
  const findCoordinator = () => send(FindCoordinator, 0, { key: 'billing' });
  async function crash() {
    await broker.restart('SIGKILL');
    await vi.waitUntil(async () => (await send(ListGroups, 0, {})).errorCode === ErrorCode.None, PATIENTLY);
  }
  async function commit(groupId, committedOffset, version = 9) {
    const partitions = [{ partitionIndex: 0, committedOffset, committedLeaderEpoch: 3, committedMetadata: 'note' }];
    const { topics } = await send(OffsetCommit, version, {
      groupId,
      memberId: '',
      topics: [{ name: 'orders', partitions }],
    });
    return topics[0].partitions[0].errorCode;
  }

  await createOrders();
  return { broker, send, createOrders, findCoordinator, crash, commit };
}

describe('over the wire', () => {
  test('the very first lookups find the coordinator, and transactions are refused', async () => {
    const { broker, send, findCoordinator } = await setUp();
    const self = { errorCode: ErrorCode.None, host: broker.host, port: broker.port };

    const lookups = [findCoordinator(), send(FindCoordinator, 6, { coordinatorKeys: ['a', 'b'] })];
    expect(await Promise.all(lookups)).toMatchObject([
      self,
      { coordinators: ['a', 'b'].map((key) => ({ key, ...self })) },
    ]);
    expect(await send(FindCoordinator, 3, { key: 'transfers', keyType: 1 })).toMatchObject({
      errorCode: ErrorCode.TransactionalIdAuthorizationFailed,
      errorMessage: 'This broker does not support transactions.',
      nodeId: -1,
    });
  });

  test('a member lives its life in every version', async () => {
    const { send, findCoordinator } = await setUp();
    await findCoordinator();
    const [metadata, assignment] = [Buffer.from('wants'), Buffer.from('gets')];

    for (let version = 0; version <= JoinGroup.versions.max; version++) {
      const call = (api, request) =>
        send(api, Math.min(version, api === DescribeGroups ? 5 : api.versions.max), request);
      const groupId = `group${version}`;
      const terms = { groupId, sessionTimeoutMs: 60_000, rebalanceTimeoutMs: 60_000, protocolType: 'connect' };
      const join = (memberId) => call(JoinGroup, { ...terms, memberId, protocols: [{ name: 'simple', metadata }] });

      expect((await join('made-up')).errorCode).toBe(ErrorCode.UnknownMemberId);
      const first = await join('');
      expect(first.errorCode).toBe(version < 4 ? ErrorCode.None : ErrorCode.MemberIdRequired);
      const { memberId, generationId, members } = version < 4 ? first : await join(first.memberId);
      expect(members).toMatchObject([{ memberId, metadata }]);

      const member = { groupId, memberId, generationId, protocolType: 'connect', protocolName: 'simple' };
      expect(await call(SyncGroup, { ...member, assignments: [{ memberId, assignment }] })).toMatchObject({
        assignment,
      });
      expect((await call(Heartbeat, member)).errorCode).toBe(ErrorCode.None);
      expect((await call(DescribeGroups, { groups: [groupId] })).groups).toMatchObject([
        {
          groupState: 'Stable',
          members: [{ clientId: 'test', clientHost: '/127.0.0.1', memberAssignment: assignment }],
        },
      ]);

      const leave = () => call(LeaveGroup, { groupId, memberId, members: [{ memberId }] });
      const codeOf = (response) => (version < 3 ? response : response.members[0]).errorCode;
      expect([await leave(), await leave()].map(codeOf)).toEqual([ErrorCode.None, ErrorCode.UnknownMemberId]);
    }
  });

  test('offsets are committed and fetched in every version', async () => {
    const { send, findCoordinator, commit } = await setUp();
    const request = { groupId: 'billing', topics: [{ name: 'orders', partitionIndexes: [0] }] };
    const withoutCoordinator = await send(OffsetFetch, 1, request);
    expect(withoutCoordinator.topics[0].partitions[0].errorCode).toBe(ErrorCode.NotCoordinator);
    await findCoordinator();

    for (let version = 1; version <= 9; version++) {
      const committedOffset = 2n ** 62n + BigInt(version);
      expect(await commit('billing', committedOffset, version)).toBe(ErrorCode.None);
      const response = await send(OffsetFetch, version, { ...request, groups: [request, request] });
      const expected = { committedOffset, committedLeaderEpoch: version < 6 ? -1 : 3, metadata: 'note' };
      expect(version < 8 ? [response] : response.groups).toMatchObject([{ topics: [{ partitions: [expected] }] }]);
    }
  });

  test('commits and deletions survive a crash', async () => {
    const { send, createOrders, findCoordinator, crash, commit } = await setUp();
    const listed = async (filters) => (await send(ListGroups, 5, filters)).groups.map(({ groupId }) => groupId);
    await findCoordinator();
    for (const groupId of ['kept', 'deleted', 'cleared']) await commit(groupId, 7n);

    await send(DeleteGroups, 2, { groupsNames: ['deleted'] });
    await send(OffsetDelete, 0, {
      groupId: 'cleared',
      topics: [{ name: 'orders', partitions: [{ partitionIndex: 0 }] }],
    });
    await crash();
    expect(await listed({ statesFilter: ['EMPTY'], typesFilter: ['Classic'] })).toEqual(['kept']);
    expect([await listed({ statesFilter: ['Stable'] }), await listed({ typesFilter: ['consumer'] })]).toEqual([[], []]);

    await send(DeleteTopics, 5, { topicNames: ['orders'], timeoutMs: 10_000 });
    await createOrders();
    await crash();
    expect(await send(OffsetFetch, 7, { groupId: 'kept', topics: null })).toMatchObject({ errorCode: 0, topics: [] });
  });
});

test('KafkaJS consumers share a topic, carry on in their generation after a crash, and take over', async () => {
  const { broker, send, crash } = await setUp();
  const retry = { retries: 100, initialRetryTime: 50, maxRetryTime: 200 };
  // KafkaJS starts afresh, as a new member, when a slow restart outlasts its wait for a connection.
  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING, retry, connectionTimeout: 30_000 });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, retry });
  const [received, shares] = [new Set(), new Map()];

  async function startConsumer(name) {
    const consumer = kafka.consumer({ groupId: 'billing', heartbeatInterval: 100, maxWaitTimeInMs: 100, retry });
    onTestFinished(() => consumer.disconnect());
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => shares.set(name, payload.memberAssignment.orders?.length));
    await consumer.subscribe({ topic: 'orders', fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void received.add(String(message.value)) });
    return consumer;
  }
  async function expectRoundToBeCommitted(round) {
    const messages = [0, 1, 2, 3].map((partition) => ({ partition, value: `${round}-${partition}` }));
    await producer.send({ topic: 'orders', messages });
    await vi.waitFor(async () => {
      const { topics } = await send(OffsetFetch, 7, { groupId: 'billing', topics: null });
      expect(topics[0].partitions.map(({ committedOffset }) => committedOffset)).toEqual(Array(4).fill(BigInt(round)));
    }, PATIENTLY);
    expect(received.size).toBe(4 * round);
  }
  const describeGroup = async () => (await send(DescribeGroups, 5, { groups: ['billing'] })).groups;

  await producer.connect();
  onTestFinished(() => producer.disconnect());
  const ada = await startConsumer('ada');
  await startConsumer('bob');
  await vi.waitFor(() => expect([...shares.values()]).toEqual([2, 2]), PATIENTLY);
  await expectRoundToBeCommitted(1);

  const before = await describeGroup();
  await crash();
  await expectRoundToBeCommitted(2);
  expect(await describeGroup()).toEqual(before);

  await ada.disconnect();
  await expectRoundToBeCommitted(3);
  expect(shares.get('bob')).toBe(4);
});
