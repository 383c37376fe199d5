import { ErrorCode, FindCoordinator } from '@millrace/protocol';
import kafkajs from 'kafkajs';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../broker/client.ts';
import { Admin, SUCCESS } from './admin.ts';
import { expectIdentical, expectValues, sharedCluster, write } from './fixtures.ts';

// With one controller of its own, any brokers can be stopped.
const cluster = await sharedCluster(
  { 'offsets.topic.num.partitions': 3 },
  { roles: ['broker', 'broker', 'broker', 'controller'] },
);
const [first, second, third] = cluster.brokers;
const admin = new Admin(third);

test('a follower takes over, and a preferred election gives the partition back', async () => {
  await admin.createTopic('preferred', [[1, 2, 3]]);
  await write(first, 'preferred', ['a']);
  expect(await admin.elect('preferred', 'preferred')).toBe(ErrorCode.ElectionNotNeeded);

  expect(await first.stop('SIGTERM')).toBe(0);
  await admin.until('preferred', { leaderId: 2, isrNodes: [2, 3] });
  await write(second, 'preferred', ['b']);
  expect(await admin.elect('preferred', 'preferred')).toBe(ErrorCode.PreferredLeaderNotAvailable);

  await first.start();
  await admin.until('preferred', { leaderId: 2, isrNodes: [1, 2, 3] });
  expect(await admin.elect('preferred', 'preferred')).toBe(ErrorCode.None);
  expect(await admin.partition('preferred')).toMatchObject({ leaderId: 1 });
  await write(first, 'preferred', ['c']);
  await expectValues(first, 'preferred', ['a', 'b', 'c']);
});

test('a replica that lacks records leads only when told to, and the other then follows its log', async () => {
  const topics = ['asked', 'allowed', 'patient'];
  for (const topic of topics) {
    const settings = { 'min.insync.replicas': 1, 'unclean.leader.election.enable': topic === 'allowed' };
    await admin.createTopic(topic, [[1, 2]], settings);
    await write(first, topic, ['shared']);
  }
  await second.stop('SIGKILL');
  for (const topic of topics) await write(first, topic, ['only on the first']);
  await first.stop('SIGKILL');
  await eventually(async () => expect(await admin.brokerIds()).toEqual([3]));
  await second.start();

  await admin.until('allowed', { leaderId: 2 });
  expect(await admin.partition('asked')).toMatchObject({ leaderId: -1 });
  expect(await admin.elect('asked', 'unclean')).toBe(ErrorCode.None);
  for (const topic of ['asked', 'allowed']) await write(second, topic, ['after']);
  expect(await admin.partition('patient')).toMatchObject({ leaderId: -1 });

  await first.start();
  for (const topic of topics) await expectIdentical([first, second], topic);
  for (const topic of ['asked', 'allowed']) await expectValues(second, topic, ['shared', 'after']);
  await expectValues(first, 'patient', ['shared', 'only on the first']);
});

test('a KafkaJS group goes on from its offsets when its coordinator is killed', async () => {
  const brokers = cluster.brokers.map(({ address }) => address);
  const retry = { initialRetryTime: 30, maxRetryTime: 200, retries: 100 };
  const kafka = new kafkajs.Kafka({ brokers, retry, logLevel: kafkajs.logLevel.NOTHING });
  const coordinator = await eventually(async () => {
    const response = await admin.send(FindCoordinator, 2, { key: 'billing' });
    expect(response).toMatchObject(SUCCESS);
    return cluster.node(response.nodeId);
  });
  const [leader] = cluster.brokers.filter((broker) => broker !== coordinator);
  await admin.createTopic('bills', [[leader.nodeId]]);

  const seen = [];
  async function join() {
    const consumer = kafka.consumer({ groupId: 'billing', maxWaitTimeInMs: 50 });
    onTestFinished(() => consumer.disconnect());
    const commits = [];
    consumer.on(consumer.events.COMMIT_OFFSETS, ({ payload }) => commits.push(payload.topics[0].partitions[0].offset));
    await consumer.subscribe({ topic: 'bills', fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void seen.push(String(message.value)) });
    return { consumer, committed: (offset) => eventually(() => expect(commits).toContain(String(offset))) };
  }

  await write(leader, 'bills', ['a', 'b']);
  const before = await join();
  await before.committed(2);
  await before.consumer.disconnect();

  await coordinator.stop('SIGKILL');
  await write(leader, 'bills', ['c']);
  await (await join()).committed(3);
  expect(seen).toEqual(['a', 'b', 'c']);
  await coordinator.start();
});
