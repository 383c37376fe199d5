import { ErrorCode } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { describeTopicConfig } from '../config/index.ts';
import { encodeChange } from './change-codec.ts';
import { ConfigOperation, decideConfigAlteration } from './config-alteration.ts';
import { ResourceType } from './config-resources.ts';
import { MAX_ENTRY_BYTES } from './metadata-log.ts';
import { ALL_BROKERS } from './metadata-records.ts';
import { TestCluster } from './testing/cluster.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

const edit = (configOperation) => (name, value) => ({ name, value: value ?? null, configOperation });
const [set, remove, append, subtract] = Object.values(ConfigOperation).map(edit);
const resource =
  (resourceType, resourceName) =>
  (...configs) => ({ resourceType, resourceName, configs });
const orders = resource(ResourceType.Topic, 'orders');
const offsets = resource(ResourceType.Topic, OFFSETS_TOPIC);
const thisBroker = resource(ResourceType.Broker, '1');
const allBrokers = resource(ResourceType.Broker, '');
const LONG = 'x'.repeat(32_000);

function setUp(properties) {
  const cluster = new TestCluster({ properties });
  cluster.create({ overrides: new Map([['retention.ms', '5']]) });
  cluster.createAsBroker({
    name: OFFSETS_TOPIC,
    overrides: new Map(Object.entries({ 'cleanup.policy': 'compact', 'write.caching': 'false' })),
  });
  const decide = (mode, ...alterations) =>
    decideConfigAlteration(cluster.image, alterations, { config: cluster.config, mode });
  return {
    cluster,
    decide,
    alter: (...alterations) => cluster.commit(decide('incremental', ...alterations)),
    overrides: () => Object.fromEntries(cluster.image.topicsByName.get('orders').overrides),
  };
}

test.each([
  [[set('segment.ms', '7')], { 'retention.ms': '5', 'segment.ms': '7' }],
  [[remove('retention.ms'), remove('never.set')], {}],
  [[append('cleanup.policy', 'compact, delete')], { 'retention.ms': '5', 'cleanup.policy': 'delete,compact' }],
  [[subtract('cleanup.policy', 'compact')], { 'retention.ms': '5', 'cleanup.policy': 'delete' }],
])('%j leaves %j', (edits, expected) => {
  const { alter, overrides } = setUp();
  expect(alter(orders(...edits))).toEqual([undefined]);
  expect(overrides()).toEqual(expected);
});

test('appending starts from the policy that the topic inherits', () => {
  const { alter, overrides } = setUp({ 'log.cleanup.policy': 'compact' });
  alter(orders(append('cleanup.policy', 'compact')));
  expect(overrides()['cleanup.policy']).toBe('compact');
});

test("the cluster's default does not take on this broker's override", () => {
  const { alter, cluster } = setUp();
  alter(thisBroker(set('log.cleanup.policy', 'compact')));
  alter(allBrokers(append('log.cleanup.policy', 'delete')));
  expect(cluster.image.brokerOverrides(1).get('log.cleanup.policy')).toBe('compact');
  expect(cluster.image.brokerOverrides(ALL_BROKERS).get('log.cleanup.policy')).toBe('delete');
});

test("another broker's configuration can be changed", () => {
  const { alter, cluster } = setUp();
  cluster.register(2);
  expect(alter(resource(ResourceType.Broker, '2')(set('log.retention.ms', '9')))).toEqual([undefined]);
  expect([1, 2].map((nodeId) => cluster.image.brokerOverrides(nodeId).size)).toEqual([0, 1]);
});

test('replacing drops the keys that are not named, but never compaction of the offsets topic', () => {
  const { decide, cluster, overrides } = setUp();
  const configs = [{ name: 'segment.ms', value: '7' }];
  const results = cluster.commit(decide('replace', orders(...configs), offsets(...configs)));
  expect(results).toMatchObject([undefined, { errorCode: ErrorCode.InvalidConfig }]);
  expect(overrides()).toEqual({ 'segment.ms': '7' });
});

test('setting what is already set writes nothing', () => {
  expect(setUp().decide('incremental', orders(set('retention.ms', '5')))).toEqual({ records: [], result: [undefined] });
});

test.each([
  [[orders(set('segment.ms', '7'), set('retention.ms', 'soon'))], 'InvalidConfig'],
  [[orders(set(LONG, '1'))], 'InvalidConfig'],
  [[orders(append(LONG, '1'))], 'InvalidConfig'],
  [[orders(append('retention.ms', '1'))], 'InvalidConfig'],
  [[thisBroker(append('log.retention.ms', '1'))], 'InvalidConfig'],
  [[orders(subtract('cleanup.policy', 'delete'))], 'InvalidConfig'],
  [[orders(set('min.compaction.lag.ms', '9'), set('max.compaction.lag.ms', '8'))], 'InvalidConfig'],
  [[offsets(append('cleanup.policy', 'delete'))], 'InvalidConfig'],
  [[offsets(set('write.caching', 'true'))], 'InvalidConfig'],
  [[offsets(remove('write.caching'))], 'InvalidConfig'],
  [[orders(set('retention.ms'))], 'InvalidRequest'],
  [[orders(edit(4)('retention.ms', '1'))], 'InvalidRequest'],
  [[orders(set('retention.ms', '1'), remove('retention.ms'))], 'InvalidRequest'],
  [[orders(set('retention.ms', '1')), orders(set('segment.ms', '1'))], 'InvalidRequest'],
  [[thisBroker(set('node.id', '2'))], 'InvalidRequest'],
  [[thisBroker(set(`ssl.${LONG}`, '2'))], 'InvalidRequest'],
  [[thisBroker(set('min.insync.replicas', '1'))], 'InvalidRequest'],
  [[allBrokers(set('log.retention.ms', '0'))], 'InvalidRequest'],
  [[resource(ResourceType.Broker, '2')()], 'InvalidRequest'],
  [[resource(ResourceType.Broker, LONG)()], 'InvalidRequest'],
  [[resource(8, '1')()], 'InvalidRequest'],
  [[resource(ResourceType.Topic, 'other')()], 'UnknownTopicOrPartition'],
  [[resource(ResourceType.Topic, LONG)()], 'InvalidTopicException'],
])('bad alteration %# is refused in a short message', (alterations, code) => {
  const refused = { errorCode: ErrorCode[code], errorMessage: expect.stringMatching(/^.{1,200}$/) };
  expect(setUp().decide('incremental', ...alterations)).toEqual({
    records: [],
    result: alterations.map(() => refused),
  });
});

test('every key at its longest still makes a small record', () => {
  const { decide, cluster } = setUp();
  const entries = describeTopicConfig(cluster.image.configLayers(cluster.config));
  const padded = (length) => orders(...entries.map(({ name, value }) => set(name, value.padEnd(length, '\u3000'))));
  const { records, result } = decide('incremental', padded(1024));
  expect(result).toEqual([undefined]);
  expect(Buffer.concat(encodeChange(records)).length).toBeLessThan(MAX_ENTRY_BYTES / 4);
  expect(decide('incremental', padded(1025)).records).toEqual([]);
});
