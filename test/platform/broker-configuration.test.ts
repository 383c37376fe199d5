import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiVersions, DescribeConfigs, Metadata } from '@millrace/protocol';
import { expect, test } from 'vitest';
import { freePortOffset } from './ports.ts';
import { send } from './send.ts';
import { overrides, Sandbox } from './sandbox.ts';

const BROKER_RESOURCE = 4;

const metadataAt = (port) => send(port, Metadata, 12, { topics: [] });

async function configsAt(port, nodeId) {
  const resources = [{ resourceType: BROKER_RESOURCE, resourceName: String(nodeId), configurationKeys: null }];
  const { results } = await send(port, DescribeConfigs, 4, { resources });
  return Object.fromEntries(results[0].configs.map(({ name, value }) => [name, value]));
}

test("a file in the shape of Kafka's KRaft sample starts a broker, with no format step", async () => {
  const sandbox = new Sandbox();
  const offset = await freePortOffset([9092, 9093]);
  const [port, controllerPort] = [9092 + offset, 9093 + offset];
  writeFileSync(
    join(sandbox.path, 'server.properties'),
    `# One node in both roles
process.roles=broker,controller
node.id=7
controller.quorum.voters=7@localhost:${controllerPort}
controller.listener.names=CONTROLLER

listeners=PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controllerPort}
advertised.listeners=PLAINTEXT://localhost:${port},CONTROLLER://localhost:${controllerPort}
inter.broker.listener.name=PLAINTEXT
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
num.network.threads=2
num.io.threads=4
socket.send.buffer.bytes=65536
socket.receive.buffer.bytes=65536
socket.request.max.bytes=50000000

log.dirs=kraft-logs
num.partitions=5
num.recovery.threads.per.data.dir=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
#log.retention.bytes=1000
log.retention.hours=48
log.segment.bytes=268435456
log.retention.check.interval.ms=60000
`,
  );

  await sandbox.start(['broker', 'server.properties', ...overrides({ 'admin.listener': '' })]);

  expect(await metadataAt(port)).toMatchObject({ controllerId: 7, brokers: [{ nodeId: 7, host: 'localhost', port }] });
  expect(await configsAt(port, 7)).toMatchObject({
    'num.partitions': '5',
    'log.retention.hours': '48',
    'log.retention.bytes': '-1',
    'log.segment.bytes': '268435456',
  });
  expect(await send(controllerPort, ApiVersions, 0, {})).toMatchObject({ errorCode: 0 });
  expect(existsSync(join(sandbox.path, 'kraft-logs', 'directory.json'))).toBe(true);
});

test('KAFKA_* variables beat the file, and overrides beat both', async () => {
  const sandbox = new Sandbox();
  writeFileSync(join(sandbox.path, 'server.properties'), 'node.id=1\nnum.partitions=2\nbroker.rack=file\n');

  const { ports } = await sandbox.start(['broker', 'server.properties', ...overrides({ 'broker.rack': 'override' })], {
    CLUSTER_ID: 'bWlsbHJhY2UtY2x1c3RlcQ',
    KAFKA_NODE_ID: '3',
    KAFKA_BROKER_RACK: 'variable',
    KAFKA_LISTENERS: 'PLAINTEXT://127.0.0.1:0',
    KAFKA_ADMIN_LISTENER: '',
    KAFKA_LOG_DIRS: 'data',
    KAFKA_HEAP_OPTS: '-Xmx1G',
  });

  expect(await metadataAt(ports.PLAINTEXT)).toMatchObject({
    clusterId: 'bWlsbHJhY2UtY2x1c3RlcQ',
    brokers: [{ nodeId: 3, rack: 'override' }],
  });
  expect(await configsAt(ports.PLAINTEXT, 3)).toMatchObject({ 'num.partitions': '2' });
});

test("each listener's Metadata names its own address", async () => {
  const { ports } = await new Sandbox().start([
    'broker',
    ...overrides({
      listeners: 'INTERNAL://127.0.0.1:0,EXTERNAL://127.0.0.1:0,LOCAL://127.0.0.1:0',
      'advertised.listeners': 'INTERNAL://broker.test:29092,EXTERNAL://kafka.example:443',
      'listener.security.protocol.map': 'INTERNAL:PLAINTEXT,EXTERNAL:PLAINTEXT,LOCAL:PLAINTEXT',
      'inter.broker.listener.name': 'INTERNAL',
      'admin.listener': '',
      'log.dirs': 'data',
    }),
  ]);

  expect((await metadataAt(ports.INTERNAL)).brokers).toMatchObject([{ host: 'broker.test', port: 29_092 }]);
  expect((await metadataAt(ports.EXTERNAL)).brokers).toMatchObject([{ host: 'kafka.example', port: 443 }]);
  expect((await metadataAt(ports.LOCAL)).brokers).toMatchObject([{ host: '127.0.0.1', port: ports.LOCAL }]);
});
