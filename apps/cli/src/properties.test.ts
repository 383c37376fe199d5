import { expect, test } from 'vitest';
import { brokerProperties } from './properties.ts';

test('CLUSTER_ID sets cluster.id, below KAFKA_CLUSTER_ID and overrides', () => {
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a' })).toEqual({ 'cluster.id': 'a' });
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a', KAFKA_CLUSTER_ID: 'b' })).toEqual({ 'cluster.id': 'b' });
  expect(brokerProperties(undefined, { CLUSTER_ID: 'a' }, ['cluster.id=c'])).toEqual({ 'cluster.id': 'c' });
  expect(brokerProperties(undefined, {})).toEqual({});
});
