import { DescribeGroups } from '@millrace/protocol';
import { beforeAll, expect, test, vi } from 'vitest';
import { asJsonLines, pythonClient, requirePython, startPython } from './drivers/python.ts';
import { brokerWithTopic, numberedRecords, storedBatches, TOPIC } from './fixtures.ts';
import { startRelay } from './relay.ts';
import { testClient } from './scenario.ts';

const SCRIPT = 'librdkafka.py';
const GROUP = 'billing';
const PATIENTLY = { timeout: 40_000, interval: 20 };
const librdkafka = pythonClient('librdkafka', SCRIPT);

beforeAll(() => requirePython({ confluent_kafka: 'python-confluent-kafka' }));

testClient(librdkafka);

test('an idempotent producer whose answers are lost in a kill -9 stores each record once, in order', async () => {
  const relay = await startRelay();
  const properties = { 'advertised.listeners': `PLAINTEXT://${relay.address}` };
  const broker = await brokerWithTopic({ partitions: 1, properties });
  relay.brokerPort = broker.port;
  const target = { address: relay.address, topic: TOPIC };
  const settings = { 'enable.idempotence': true, 'batch.num.messages': 50 };
  const producer = startPython(SCRIPT, 'produce', { ...target, codec: 'none', headers: {}, settings });
  const records = numberedRecords('order', 1500);
  const storedCount = () => storedBatches(broker).at(-1)?.nextOffset ?? 0;

  producer.write(asJsonLines(records.slice(0, 500)));
  await vi.waitUntil(() => storedCount() === 500, PATIENTLY);
  relay.losesAnswers = true;
  producer.write(asJsonLines(records.slice(500, 1000)));
  await vi.waitUntil(() => relay.lostBytes > 0, PATIENTLY);
  await broker.stop('SIGKILL');
  relay.losesAnswers = false;
  await broker.start();
  const deliveries = await producer.finish(asJsonLines(records.slice(1000)));

  expect(deliveries).toEqual(records.map((_, offset) => ({ offset })));
  expect(storedCount()).toBe(records.length);
  expect(
    new Set(storedBatches(broker).map(({ producerId, producerEpoch }) => `${producerId}/${producerEpoch}`)),
  ).toEqual(new Set(['0/0']));
  const consumed = await librdkafka.consume({ ...target, group: GROUP, count: records.length });
  expect(consumed).toMatchObject(records);
});

test('under cooperative-sticky a member gives up only the partitions that move', async () => {
  const broker = await brokerWithTopic({ partitions: 4 });
  const settings = { 'partition.assignment.strategy': 'cooperative-sticky' };
  const ada = startMember(broker, settings);
  await ada.owns(4);
  const bob = startMember(broker, settings);
  await bob.owns(2);

  const records = numberedRecords('order', 200);
  await librdkafka.produce({ address: broker.address, topic: TOPIC, codec: 'none', headers: {}, records });
  await vi.waitUntil(() => ada.values().length + bob.values().length >= records.length, PATIENTLY);
  await bob.program.finish();
  await ada.owns(4);

  const moved = bob.changes()[0].partitions;
  expect(ada.changes()).toEqual([
    { event: 'assigned', partitions: [0, 1, 2, 3] },
    { event: 'revoked', partitions: moved },
    { event: 'assigned', partitions: moved },
  ]);
  expect(bob.values()).not.toEqual([]);
  const values = [...ada.values(), ...bob.values()];
  expect(values).toHaveLength(records.length);
  expect(new Set(values)).toEqual(new Set(records.map(({ value }) => value)));
});

test.for(['leader', 'follower'])('a static %s returns to its partitions without a rebalance', async (role) => {
  const broker = await brokerWithTopic({ partitions: 4 });
  const startStatic = (name) => startMember(broker, { 'group.instance.id': name });
  const leader = startStatic('leader');
  await leader.owns(4);
  const follower = startStatic('follower');
  await Promise.all([leader.owns(2), follower.owns(2)]);
  const [restarted, bystander] = role === 'leader' ? [leader, follower] : [follower, leader];
  const changesBefore = bystander.changes();

  await restarted.program.kill();
  const successor = startStatic(role);
  await successor.owns(2);

  expect(successor.changes()).toEqual(restarted.changes().slice(-1));
  expect(bystander.changes()).toEqual(changesBefore);
  const connection = await broker.connect();
  const { groups } = await connection.send(DescribeGroups, 4, { groups: [GROUP] }).finally(() => connection.close());
  expect(groups[0].groupState).toBe('Stable');
  expect(groups[0].members.map(({ groupInstanceId }) => groupInstanceId)).toEqual(
    expect.arrayContaining(['follower', 'leader']),
  );
});

function startMember({ address }, settings) {
  const job = { address, topic: TOPIC, group: GROUP, settings: { 'heartbeat.interval.ms': 100, ...settings } };
  const program = startPython(SCRIPT, 'member', job);
  const changes = () => program.lines.filter((line) => 'event' in line);
  const ownedCount = () =>
    changes().reduce((count, { event, partitions }) => count + (event === 'assigned' ? 1 : -1) * partitions.length, 0);
  return {
    program,
    changes,
    values: () => program.lines.flatMap(({ value }) => value ?? []),
    owns: (count) => vi.waitUntil(() => ownedCount() === count, PATIENTLY),
  };
}
