import { DescribeConfigs, ErrorCode, FindCoordinator, IncrementalAlterConfigs } from '@millrace/protocol';
import { startBrokerProcess } from '@millrace/testing';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest';

const ORDERS = { resourceType: 2, resourceName: 'orders' };
const THIS_BROKER = { resourceType: 4, resourceName: '1' };
const ALL_BROKERS = { resourceType: 4, resourceName: '' };
const Source = { Topic: 1, Broker: 2, Cluster: 3, File: 4, Default: 5 };

let broker, connection, kafka, admin;

beforeEach(async () => {
  broker = await startBrokerProcess({ 'log.retention.ms': 4000, 'ssl.key.password': 'hunter2' });
  connection = await broker.connect();
  kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING });
  admin = kafka.admin();
  await admin.createTopics({ topics: [{ topic: 'orders' }] });
});

afterEach(async () => {
  await admin.disconnect();
  await broker.close();
});

/** A null value deletes the key. */
async function alter(resource, name, value, validateOnly = false) {
  const resources = [{ ...resource, configs: [{ name, value, configOperation: value === null ? 1 : 0 }] }];
  const { responses } = await connection.send(IncrementalAlterConfigs, 1, { resources, validateOnly });
  return responses[0].errorCode;
}

async function describeConfigs(resource, configurationKeys = null, { version = 4, ...options } = {}) {
  const { results } = await connection.send(DescribeConfigs, version, {
    resources: [{ ...resource, configurationKeys }],
    ...options,
  });
  return results[0];
}

async function retention(options) {
  return (await describeConfigs(ORDERS, ['retention.ms'], options)).configs[0];
}

test('the strongest source counts, through a crash, and the next when it is deleted', async () => {
  await alter(ORDERS, 'retention.ms', '1000');
  await alter(THIS_BROKER, 'log.retention.ms', '2000');
  await alter(ALL_BROKERS, 'log.retention.ms', '3000');
  await broker.restart('SIGKILL');
  connection = await broker.connect();

  const { synonyms } = await retention({ includeSynonyms: true });
  expect(synonyms.map(({ value, source }) => `${value} from ${source}`).join()).toBe(
    '1000 from 1,2000 from 2,3000 from 3,4000 from 4,168 from 5',
  );
  await alter(ORDERS, 'retention.ms', null);
  expect(await retention()).toMatchObject({ value: '2000', configSource: Source.Broker });
  await alter(THIS_BROKER, 'log.retention.ms', null);
  expect(await retention()).toMatchObject({ value: '3000', configSource: Source.Cluster });
  await alter(ALL_BROKERS, 'log.retention.ms', null);
  expect(await retention()).toMatchObject({ value: '4000', configSource: Source.File });
});

test("a change to the cluster's default takes effect on a live topic", async () => {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  const send = () => producer.send({ topic: 'orders', messages: [{ value: 'v'.repeat(500) }] });

  await alter(ALL_BROKERS, 'message.max.bytes', '200');
  await expect(send()).rejects.toMatchObject({ type: 'MESSAGE_TOO_LARGE' });
  await alter(ORDERS, 'max.message.bytes', '2000');
  expect(await send()).toMatchObject([{ baseOffset: '0' }]);
});

test('validateOnly checks, and changes nothing', async () => {
  expect(await alter(ORDERS, 'retention.ms', 'soon', true)).toBe(ErrorCode.InvalidConfig);
  expect(await alter(ORDERS, 'retention.ms', '1', true)).toBe(ErrorCode.None);
  expect(await retention()).toMatchObject({ value: '4000' });
});

test("KafkaJS's AlterConfigs replaces all overrides", async () => {
  await alter(ORDERS, 'retention.ms', '1');
  const resource = { type: 2, name: 'orders' };
  await admin.alterConfigs({
    resources: [{ ...resource, configEntries: [{ name: 'cleanup.policy', value: 'compact' }] }],
  });
  const { resources } = await admin.describeConfigs({ resources: [resource] });
  expect(resources[0].configEntries.filter(({ configSource }) => configSource === Source.Topic)).toMatchObject([
    { configName: 'cleanup.policy', configValue: 'compact' },
  ]);
});

test('a description has what was asked for', async () => {
  expect(await retention()).toMatchObject({ synonyms: [], documentation: null, readOnly: false, configType: 5 });
  expect((await retention({ includeDocumentation: true })).documentation).toContain('age');
  expect(await describeConfigs(ORDERS, [])).toEqual(await describeConfigs(ORDERS, null));
  expect((await describeConfigs(ORDERS, ['unknown'])).configs).toEqual([]);
  expect((await describeConfigs(ORDERS, ['retention.ms', 'segment.ms'], { version: 0 })).configs).toMatchObject([
    { name: 'retention.ms', isDefault: false },
    { name: 'segment.ms', isDefault: true },
  ]);
});

test("the broker shows its settings but no secret, and the cluster's default only its overrides", async () => {
  const { configs } = await describeConfigs(THIS_BROKER, null, { includeSynonyms: true });
  expect(configs).toContainEqual(expect.objectContaining({ name: 'log.dirs', value: broker.dataDir, readOnly: true }));
  expect(JSON.stringify(configs)).not.toContain('hunter2');

  await alter(THIS_BROKER, 'log.roll.ms', '5');
  await alter(ALL_BROKERS, 'log.roll.ms', '6');
  expect((await describeConfigs(ALL_BROKERS, null, { includeSynonyms: true })).configs).toMatchObject([
    { name: 'log.roll.ms', value: '6', configSource: Source.Cluster, synonyms: [{ value: '6' }] },
  ]);
});

test.each([
  [2, 'other', ErrorCode.UnknownTopicOrPartition],
  [2, 'a b', ErrorCode.InvalidTopicException],
  [4, '2', ErrorCode.InvalidRequest],
  [8, '1', ErrorCode.InvalidRequest],
])('resource type %i named %s has no configuration', async (resourceType, resourceName, errorCode) => {
  const resource = { resourceType, resourceName };
  expect(await describeConfigs(resource)).toMatchObject({ ...resource, errorCode, configs: [] });
  expect(await alter(resource, 'retention.ms', '1')).toBe(errorCode);
});

test('a request for too many descriptions is refused', async () => {
  const resources = Array(10_001).fill({ ...THIS_BROKER, configurationKeys: null });
  const { results } = await connection.send(DescribeConfigs, 4, { resources });
  expect(results.at(-1)).toMatchObject({ errorCode: ErrorCode.PolicyViolation, configs: [] });
});

test('a resource that is named twice is described once', async () => {
  const resources = [ORDERS, THIS_BROKER, ORDERS].map((resource) => ({ ...resource, configurationKeys: null }));
  const { results } = await connection.send(DescribeConfigs, 4, { resources });
  expect(results).toMatchObject([ORDERS, THIS_BROKER]);
});

test('the offsets topic is synced even where other topics are cached', async () => {
  const offsets = { resourceType: 2, resourceName: '__consumer_offsets' };
  const caching = async (resource) => (await describeConfigs(resource, ['write.caching'])).configs[0].value;
  await alter(ALL_BROKERS, 'log.write.caching', 'true');
  await connection.send(FindCoordinator, 3, { key: 'billing' });

  expect([await caching(ORDERS), await caching(offsets)]).toEqual(['true', 'false']);
  expect(await alter(offsets, 'write.caching', null)).toBe(ErrorCode.InvalidConfig);
  expect(await alter(offsets, 'segment.ms', '60000')).toBe(ErrorCode.None);
});
