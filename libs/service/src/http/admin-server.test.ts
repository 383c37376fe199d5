import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { PortInUseError } from '../errors.ts';
import { startAdminServer } from './admin-server.ts';
import { counter, gauge } from './metrics.ts';

async function start(options = {}) {
  const defaults = { host: '127.0.0.1', port: 0, health: () => ({ ok: true }), metrics: () => [] };
  const server = await startAdminServer({ ...defaults, ...options });
  onTestFinished(() => server.close());
  const call = async (path, init = {}) => {
    const [response] = await once(request({ host: '127.0.0.1', port: server.port, path, ...init }).end(), 'response');
    return { status: response.statusCode, type: response.headers['content-type'], body: await text(response) };
  };
  return { port: server.port, call };
}

test('health is 200 or 503, with its details', async () => {
  let ok = true;
  const { call } = await start({ health: () => ({ ok, topics: 3 }) });
  expect(await call('/health?x')).toEqual({ status: 200, type: 'application/json', body: '{"ok":true,"topics":3}\n' });
  ok = false;
  expect((await call('/health')).status).toBe(503);
});

test('each scrape shows the current values', async () => {
  let value = 1;
  const { call } = await start({
    metrics: () => [
      counter('bytes_total', 'Bytes.', [{ labels: { topic: 'a"b' }, value }]),
      gauge('drift', 'Drift.', -2),
      gauge('lag', 'Lag.', []),
    ],
  });
  await call('/metrics');
  value = 5;
  const { type, body } = await call('/metrics');
  expect(type).toContain('text/plain');
  expect(body).toContain('# TYPE bytes_total counter\nbytes_total{topic="a\\"b"} 5\n');
  expect(body).toContain('\ndrift -2\n');
  expect(body).not.toMatch(/^lag /m);
  expect(body).toMatch(/^process_resident_memory_bytes [1-9]\d+$/m);
});

test('other paths and methods are refused, and a failing callback is a 500', async () => {
  const { call } = await start({ health: () => JSON.parse('') });
  expect((await call('/')).status).toBe(404);
  expect((await call('/metrics', { method: 'POST' })).status).toBe(405);
  expect((await call('/health')).status).toBe(500);
});

test.each([
  [{ host: 'localhost:9404' }, 200],
  [{ host: '[::1]:9404' }, 200],
  [{ host: '192.0.2.7' }, 200],
  [{ host: 'BROKER:9404' }, 200],
  [{ host: 'broker:9404', origin: 'http://broker:9404' }, 200],
  [{ host: 'broker:443', origin: 'https://broker' }, 200],
  [{ host: 'other.example:9404' }, 403],
  [{ host: 'other.example', origin: 'http://other.example' }, 403],
  [{ host: 'a b' }, 403],
  [{ host: 'localhost:9404', origin: 'http://localhost:3000' }, 403],
  [{ host: 'localhost:9404', origin: 'null' }, 403],
])('the headers %j get %d', async (headers, status) => {
  const { call } = await start({ allowedHosts: ['Broker'] });
  expect((await call('/health', { headers })).status).toBe(status);
});

test('a taken port is named, with the way out', async () => {
  const { port } = await start();
  const error = await start({ port }).catch((error) => error);
  expect(error).toBeInstanceOf(PortInUseError);
  expect(error.message).toMatch(new RegExp(`port ${port} is in use.*admin.listener`));
});
