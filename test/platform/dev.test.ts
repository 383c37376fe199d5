import { readdirSync } from 'node:fs';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { expect, test } from 'vitest';
import { freePortOffset } from './ports.ts';
import { Sandbox } from './sandbox.ts';

async function startDev(sandbox, options = [], variables = {}) {
  const offset = await freePortOffset([9092, 9404]);
  return { offset, ...(await sandbox.start(['dev', '--port-offset', String(offset), ...options], variables)) };
}

/** Resolves to the offset that the record was given. */
async function produce({ ports }) {
  const kafka = new Kafka({ brokers: [`127.0.0.1:${ports.PLAINTEXT}`], logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  const [{ baseOffset }] = await producer
    .send({ topic: 'orders', messages: [{ value: 'flour' }] })
    .finally(() => producer.disconnect());
  return Number(baseOffset);
}

test('--port-offset moves every port, and KAFKA_* variables are left alone', async () => {
  const { offset, firstLine } = await startDev(new Sandbox(), [], { KAFKA_NODE_ID: 'not a number' });

  expect(firstLine).toBe(
    `Millrace broker ready on PLAINTEXT://127.0.0.1:${9092 + offset}, health and metrics on http://127.0.0.1:${9404 + offset}`,
  );
});

test.for([
  { signal: 'SIGTERM', status: 0, options: [], folder: '.millrace' },
  { signal: 'SIGINT', status: 0, options: ['--data-dir', 'my data'], folder: 'my data' },
  { signal: 'SIGKILL', status: null, options: [], folder: '.millrace' },
])('$signal ends it and its data is kept in $folder', async ({ signal, status, options, folder }) => {
  const sandbox = new Sandbox();
  const first = await startDev(sandbox, options);
  expect(await produce(first)).toBe(0);
  expect(await first.stop(signal)).toMatchObject({ status });

  expect(await produce(await startDev(sandbox, options))).toBe(1);
  expect(readdirSync(sandbox.path)).toEqual([folder]);
});

test('/health and /metrics describe the running broker', async () => {
  const dev = await startDev(new Sandbox());
  await produce(dev);
  const get = (path) => fetch(`http://127.0.0.1:${dev.ports.http}${path}`);

  const health = await get('/health');
  expect(health.status).toBe(200);
  expect(await health.json()).toMatchObject({ ok: true, clusterId: expect.stringMatching(/^[\w-]{22}$/) });
  const metrics = await get('/metrics');
  expect(metrics.headers.get('content-type')).toContain('text/plain');
  expect(await metrics.text()).toMatch(/^millrace_requests_total\{api="Produce"\} 1$/m);
});

test('the log is one JSON object a line, and warns of a misspelt key', async () => {
  const dev = await startDev(new Sandbox(), ['--override', 'num.partition=3']);
  const { stderr } = await dev.stop();

  const entries = stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  for (const entry of entries) {
    expect(entry).toMatchObject({ service: 'broker', time: expect.stringMatching(/^\d{4}-.*Z$/) });
  }
  expect(entries).toContainEqual(expect.objectContaining({ level: 'info', msg: 'Serving' }));
  expect(JSON.stringify(entries.filter(({ level }) => level === 'warn'))).toContain('num.partitions');
});
