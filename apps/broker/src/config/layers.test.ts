import { silentLogger } from '@millrace/service';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  checkDynamicBrokerConfig,
  checkTopicConfig,
  describeBrokerConfig,
  describeTopicConfig,
  isListKey,
  loadBrokerConfig,
  resolveThrottleRates,
  resolveTopicConfig,
} from './index.ts';
import { TOPIC_TABLE } from './topic-settings.ts';

const map = (object = {}) => new Map(Object.entries(object));
const layersOf = ({ topic, broker, cluster, file = {} } = {}) => ({
  topic: map(topic),
  broker: map(broker),
  cluster: map(cluster),
  static: loadBrokerConfig(file, silentLogger),
});
const byName = (entries) => Object.fromEntries(entries.map((entry) => [entry.name, entry]));

describe('resolving', () => {
  test.each([
    [{}, 604_800_000],
    [{ file: { 'log.retention.hours': '-1' } }, -1],
    [{ file: { 'log.retention.hours': '1', 'log.retention.minutes': '2' } }, 120_000],
    [{ file: { 'log.retention.ms': '5' }, cluster: { 'log.retention.hours': '1' } }, 3_600_000],
    [{ cluster: { 'log.retention.ms': '5' }, broker: { 'log.retention.ms': '6' } }, 6],
    [{ broker: { 'log.retention.ms': '6' }, topic: { 'retention.ms': '7' } }, 7],
  ])('retention.ms under %j is %d', (sources, retentionMs) => {
    expect(resolveTopicConfig(layersOf(sources))['retention.ms']).toBe(retentionMs);
  });

  test('what is described is what is in force', () => {
    const count = fc.integer({ min: 1, max: 2 ** 31 - 1 }).map(String);
    const brokerKeys = fc.dictionary(
      fc.constantFrom('log.retention.ms', 'log.retention.minutes', 'log.retention.hours', 'log.roll.hours'),
      count,
    );
    const topic = fc.dictionary(fc.constantFrom('retention.ms', 'segment.ms', 'flush.ms'), count);
    fc.assert(
      fc.property(fc.record({ topic, broker: brokerKeys, cluster: brokerKeys, file: brokerKeys }), (sources) => {
        const layers = layersOf(sources);
        const described = describeTopicConfig(layers).map(({ name, value }) => [name, TOPIC_TABLE.parse(name, value)]);
        expect(Object.fromEntries(described)).toMatchObject(resolveTopicConfig(layers));
      }),
      { seed: 1 },
    );
  });
});

describe('describing', () => {
  test('a value inherited in hours has its source, but no synonym in the wrong unit', () => {
    const entry = byName(describeTopicConfig(layersOf({ file: { 'log.retention.hours': '1' } })))['retention.ms'];
    expect(entry).toMatchObject({ value: '3600000', source: 4, synonyms: [] });
  });

  test('synonyms come strongest first', () => {
    const layers = layersOf({
      topic: { 'retention.ms': '1' },
      broker: { 'log.retention.ms': '2' },
      cluster: { 'log.retention.ms': '3' },
      file: { 'log.retention.minutes': '4' },
    });
    expect(byName(describeTopicConfig(layers))['retention.ms']).toMatchObject({
      value: '1',
      source: 1,
      type: 5,
      readOnly: false,
      synonyms: [
        { name: 'retention.ms', value: '1', source: 1 },
        { name: 'log.retention.ms', value: '2', source: 2 },
        { name: 'log.retention.ms', value: '3', source: 3 },
        { name: 'log.retention.minutes', value: '4', source: 4 },
        { name: 'log.retention.hours', value: '168', source: 5 },
      ],
    });
  });

  test('longs stay exact, and other values are spelled as clients expect', () => {
    const topic = { 'flush.ms': '9223372036854775806', 'write.caching': 'TRUE', 'cleanup.policy': 'compact, delete' };
    expect(byName(describeTopicConfig(layersOf({ topic })))).toMatchObject({
      'flush.ms': { value: '9223372036854775806' },
      'flush.messages': { value: '9223372036854775807', source: 5 },
      'write.caching': { value: 'true', type: 1 },
      'cleanup.policy': { value: 'compact,delete', type: 7 },
      'min.insync.replicas': { value: '2', source: 5 },
      preallocate: { value: 'false', source: 5, synonyms: [] },
    });
  });

  test('a broker is described under both names of a key, and without foreign keys', () => {
    const file = { 'broker.id': '7', 'log.retention.hours': '1', 'ssl.key.password': 'secret' };
    const entries = describeBrokerConfig(layersOf({ file, cluster: { 'message.max.bytes': '9' } }));
    expect(byName(entries)).toMatchObject({
      'node.id': { value: '7', source: 4, readOnly: true, type: 3 },
      'broker.id': { value: '7', source: 4 },
      listeners: { value: 'PLAINTEXT://127.0.0.1:9092', source: 5, type: 2 },
      'broker.rack': { value: null, source: 5 },
      'log.retention.ms': { value: null, source: 5, synonyms: [] },
      'log.retention.hours': { value: '1', source: 4 },
      'message.max.bytes': { value: '9', source: 3, readOnly: false },
    });
    expect(JSON.stringify(entries)).not.toContain('secret');
  });
});

describe('checking', () => {
  test('a description can be sent back as overrides', () => {
    const described = describeTopicConfig(layersOf()).map(({ name, value }) => [name, value]);
    expect(checkTopicConfig(new Map(described))).toBeUndefined();
  });

  test.each([
    [{ 'retension.ms': '1' }, 'The nearest known key is retention.ms.'],
    [{ 'segment.bytes': '100' }, '"100" for segment.bytes: it must be a whole number from 1024'],
    [{ preallocate: 'true' }, 'it must be false, because segments grow'],
    [{ 'remote.storage.enable': 'true' }, 'no remote storage'],
    [{ 'message.format.version': '0.10.2' }, '0.11.0 or later'],
    [{ 'leader.replication.throttled.replicas': '0:1,*' }, 'partition:broker items, or *'],
    [{ 'follower.replication.throttled.replicas': '0:1,'.repeat(8000) }, 'longer than 31000'],
    [{ 'min.compaction.lag.ms': '2', 'max.compaction.lag.ms': '1' }, 'must not exceed'],
  ])('a topic cannot have %j', (overrides, message) => {
    expect(checkTopicConfig(map(overrides))).toContain(message);
  });

  test('rules between keys take in what the topic inherits', () => {
    const overrides = map({ 'min.compaction.lag.ms': '2' });
    expect(checkTopicConfig(overrides)).toBeUndefined();
    const layers = layersOf({ cluster: { 'log.cleaner.max.compaction.lag.ms': '1' } });
    expect(checkTopicConfig(overrides, layers)).toContain('must not exceed');
  });

  test.each([
    [{ 'num.partitions': '2' }, 'cannot change while the broker runs'],
    [{ 'num.io.threads': '2' }, 'a Kafka key that Millrace does not have'],
    [{ 'retention.ms': '1' }, 'The nearest known key is log.retention.ms.'],
    [{ 'log.retention.ms': 'week' }, '"week" for log.retention.ms'],
    [{ 'log.retention.ms': '0' }, 'above 0'],
    [{ 'log.cleaner.min.compaction.lag.ms': '2', 'log.cleaner.max.compaction.lag.ms': '1' }, 'must not exceed'],
  ])('a running broker cannot be given %j', (overrides, message) => {
    expect(checkDynamicBrokerConfig(map(overrides))).toContain(message);
  });

  test('the defaults for topics can change while the broker runs', () => {
    expect(checkDynamicBrokerConfig(map({ 'log.retention.ms': '-1', 'log.write.caching': 'true' }))).toBeUndefined();
  });

  test('only lists can be appended to', () => {
    const names = ['cleanup.policy', 'log.cleanup.policy', 'retention.ms', 'unknown'];
    expect(names.filter(isListKey)).toEqual(['cleanup.policy', 'log.cleanup.policy']);
  });
});

describe('throttles', () => {
  test("a broker's rate beats the cluster's, and none is no limit", () => {
    const key = 'leader.replication.throttled.rate';
    const layers = layersOf({ broker: { [key]: '5' }, cluster: { [key]: '9' } });
    expect(checkDynamicBrokerConfig(layers.broker)).toBeUndefined();
    expect(resolveThrottleRates(layers)).toEqual({ leaderBytesPerSecond: 5, followerBytesPerSecond: Infinity });
    expect(byName(describeBrokerConfig(layers))[key]).toMatchObject({ value: '5', source: 2, readOnly: false });
  });

  test('a topic takes a long list of replicas, or all', () => {
    const replicas = Array.from({ length: 3000 }, (_, partition) => `${partition}:1`);
    const layers = layersOf({
      topic: {
        'leader.replication.throttled.replicas': replicas.join(),
        'follower.replication.throttled.replicas': '*',
      },
    });
    expect(checkTopicConfig(layers.topic)).toBeUndefined();
    expect(resolveTopicConfig(layers)).toMatchObject({
      'leader.replication.throttled.replicas': replicas,
      'follower.replication.throttled.replicas': ['*'],
    });
  });
});
