import { join } from 'node:path';
import { expect, test } from 'vitest';
import { devNodes, parseBrokerCount, parseDataDir, parsePortOffset } from './dev-nodes.ts';

test('dev stays on loopback and rebalances at once', () => {
  expect(devNodes({ dataDir: 'data', portOffset: 0, brokers: 1 })[0]).toEqual({
    'log.dir': join('data', 'broker'),
    listeners: 'PLAINTEXT://127.0.0.1:9092',
    'group.initial.rebalance.delay.ms': '0',
  });
});

test('the offset moves every port, and overrides have the last word', () => {
  expect(devNodes({ dataDir: 'data', portOffset: 100, brokers: 1, override: ['log.dir=elsewhere'] })[0]).toMatchObject({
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

test('each node has its own ports and folder, and the first three vote', () => {
  const nodes = devNodes({ dataDir: 'data', portOffset: 1, brokers: 4 });
  expect(nodes.map((node) => node['process.roles'])).toEqual([...Array(3).fill('broker,controller'), 'broker']);
  expect(nodes[0]['log.dir']).toBe(join('data', 'broker'));
  expect(nodes[3]).toMatchObject({
    'node.id': '4',
    'log.dir': join('data', 'broker-4'),
    listeners: 'PLAINTEXT://127.0.0.1:9393',
    'admin.listener': '127.0.0.1:9705',
    'controller.quorum.voters': '1@127.0.0.1:9094,2@127.0.0.1:9194,3@127.0.0.1:9294',
  });
});

test.each([
  [{ override: ['log.dirs=shared'] }, 'log.dirs differs from node to node'],
  [{ portOffset: 56_100 }, 'past 65535'],
])('a cluster with %j is refused', (options, message) => {
  expect(() => devNodes({ dataDir: 'data', portOffset: 0, brokers: 2, ...options })).toThrow(message);
});

test.each(['0', '10', 'three'])('%j brokers are refused', (text) => {
  expect(() => parseBrokerCount(text)).toThrow('from 1 to 9');
});
