import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatEndpoint, parseEndpoint } from './endpoint.ts';

test('an endpoint survives being written and read', () => {
  const host = fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6(), fc.constant(''));
  fc.assert(
    fc.property(fc.record({ host, port: fc.nat(65_535) }), (endpoint) => {
      expect(parseEndpoint(formatEndpoint(endpoint))).toEqual(endpoint);
    }),
    { seed: 1 },
  );
});

test.each(['', 'host', 'host:', 'host:65536', 'host:-1', '::1:80', '[host]:80', 'a b:80', 'http://host:80'])(
  '%j is not an endpoint',
  (text) => expect(parseEndpoint(text)).toBeUndefined(),
);
