import { join } from 'node:path';
import { expect, test } from 'vitest';
import { brokerProperties, devProperties, parseDataDir, parsePortOffset } from './properties.ts';

test('CLUSTER_ID sets cluster.id, below KAFKA_CLUSTER_ID and overrides', () => {
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a' })).toEqual({ 'cluster.id': 'a' });
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a', KAFKA_CLUSTER_ID: 'b' })).toEqual({ 'cluster.id': 'b' });
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a' }, ['cluster.id=c'])).toEqual({ 'cluster.id': 'c' });
  expect(brokerProperties(undefined, {})).toEqual({});
});

test('dev stays on loopback and rebalances at once', () => {
  expect(devProperties({ dataDir: '.millrace', portOffset: 0 })).toEqual({
    'log.dir': join('.millrace', 'broker'),
    listeners: 'PLAINTEXT://127.0.0.1:9092',
    'group.initial.rebalance.delay.ms': '0',
  });
});

test('the offset moves every port, and overrides have the last word', () => {
  expect(devProperties({ dataDir: 'data', portOffset: 100, override: ['log.dir=elsewhere'] })).toMatchObject({
    'log.dir': 'elsewhere',
    listeners: 'PLAINTEXT://127.0.0.1:9192',
    'admin.listener': '127.0.0.1:9504',
  });
});

test.each(['', '-1', '1.5', 'ten', '56132'])('the port offset %j is refused', (text) => {
  expect(() => parsePortOffset(text)).toThrow('from 0 to 56131');
});

test('a data directory is never split into two', () => {
  expect(() => parseDataDir('a,b')).toThrow('without commas');
});
