import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { ConfigError, formatEndpoint, silentLogger } from '@millrace/service';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadBrokerConfig, logLevelOf } from './broker-config.ts';
import { BROKER_TABLE } from './broker-settings.ts';
import { hasNoEffect } from './foreign-keys.ts';

/** Takes properties as `key=value` words. */
function load(words = '') {
  const properties = Object.fromEntries((words.match(/\S+/g) ?? []).map((word) => word.split('=')));
  const warnings = [];
  const config = loadBrokerConfig(properties, { ...silentLogger, warn: (...line) => warnings.push(line) });
  return { ...config, warnings };
}

test('without properties, the broker stays on loopback', () => {
  expect(load()).toMatchObject({
    nodeId: 1,
    logDirs: [resolve('.millrace/broker')],
    metadataLogDir: resolve('.millrace/broker'),
    listeners: [
      { name: 'PLAINTEXT', host: '127.0.0.1', port: 9092, advertisedHost: '127.0.0.1', advertisedPort: 9092 },
    ],
    adminListener: { host: '127.0.0.1', port: 9404 },
    warnings: [],
  });
});

test.each(['controller.quorum.voters=1@localhost:9093', 'controller.quorum.bootstrap.servers=localhost:9093'])(
  'a single KRaft node with %s starts, with one warning',
  (quorum) => {
    const { listeners, warnings } = load(`
      ${quorum} process.roles=broker,controller node.id=1 controller.listener.names=CONTROLLER
      listeners=PLAINTEXT://:9092,CONTROLLER://:9093 inter.broker.listener.name=PLAINTEXT
      advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
      listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
      log.retention.hours=168 num.io.threads=8 transaction.state.log.min.isr=1 share.coordinator.state.topic.min.isr=1`);
    expect(listeners).toEqual([
      { name: 'PLAINTEXT', host: '', port: 9092, advertisedHost: 'localhost', advertisedPort: 9092 },
    ]);
    const keys = ['num.io.threads', 'transaction.state.log.min.isr', 'share.coordinator.state.topic.min.isr'];
    expect(warnings).toEqual([[{ keys }, 'These Kafka keys have no effect in Millrace']]);
  },
);

test.each(['controller.quorum.voters=1@broker:29093', 'controller.quorum.bootstrap.servers=broker:29093'])(
  'a container with %s has a listener for its network and one for the host',
  (quorum) => {
    const { listeners } = load(`
      ${quorum} listeners=CONTROLLER://:29093,host://0.0.0.0:9092,PLAINTEXT://:19092
      advertised.listeners=HOST://localhost:39092,PLAINTEXT://broker:19092
      listener.security.protocol.map=Host:plaintext,PLAINTEXT:PLAINTEXT`);
    expect(listeners).toEqual([
      { name: 'HOST', host: '0.0.0.0', port: 9092, advertisedHost: 'localhost', advertisedPort: 39092 },
      { name: 'PLAINTEXT', host: '', port: 19092, advertisedHost: 'broker', advertisedPort: 19092 },
    ]);
  },
);

test.each(['', '0.0.0.0', '[::]'])('a listener on %j advertises the host name', (host) => {
  expect(load(`listeners=PLAINTEXT://${host}:0`).listeners).toMatchObject([
    { port: 0, advertisedHost: hostname(), advertisedPort: 0 },
  ]);
});

test.each([
  ['', true],
  ['controller.quorum.voters=1@a:2', true],
  ['controller.quorum.voters=1@a:2,2@b:2', false],
  ['controller.quorum.voters=2@b:2', false],
  ['controller.quorum.bootstrap.servers=localhost:2', true],
  ['controller.quorum.bootstrap.servers=localhost:3', false],
  ['controller.quorum.bootstrap.servers=127.0.0.2:2', false],
  ['controller.quorum.bootstrap.servers=other.example:2', false],
  ['controller.quorum.bootstrap.servers=localhost:2,other.example:2', false],
])('with %j, founding a cluster alone is %s', (words, foundsAlone) => {
  const { quorum } = load(`${words} listeners=PLAINTEXT://127.0.0.1:1,CONTROLLER://127.0.0.1:2`);
  expect(quorum.foundsAlone).toBe(foundsAlone);
});

test('the roles decide which listeners a node has', () => {
  const voters = 'controller.quorum.voters=1@a:1,2@b:2,3@c:3';
  expect(load()).toMatchObject({ controllerListeners: [], expectedBrokerCount: 1 });
  expect(load(`${voters} node.id=2 process.roles=controller`)).toMatchObject({
    isBroker: false,
    listeners: [],
    controllerListeners: [{ name: 'CONTROLLER', host: 'b', port: 2 }],
  });
  expect(load(`${voters} node.id=4 process.roles=broker`)).toMatchObject({
    isController: false,
    controllerListeners: [],
    interBrokerListenerName: 'PLAINTEXT',
    expectedBrokerCount: 3,
  });
});

test('any address can be a listener', () => {
  fc.assert(
    fc.property(fc.record({ host: fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()), port: fc.nat(65_535) }), (endpoint) => {
      expect(load(`listeners=PLAINTEXT://${formatEndpoint(endpoint)}`).listeners).toMatchObject([endpoint]);
    }),
    { seed: 1 },
  );
});

test.each([
  ['zookeeper.connect=zk:2181', /zookeeper.connect is not supported.*Set controller.quorum.voters/],
  ['authorizer.class.name=Acls', /authorizer.class.name is not supported/],
  ['create.topic.policy.class.name=Policy', /cannot load Java classes/],
  ['remote.log.storage.system.enable=true', /keeps every segment/],
  ['security.inter.broker.protocol=SSL', /only PLAINTEXT/],
  ['max.connections.per.ip=0', /does not limit connections/],
  ['listeners=SSL://:9093', /Listener SSL uses SSL/],
  ['listener.security.protocol.map=PLAINTEXT:SASL_SSL', /Listener PLAINTEXT uses SASL_SSL/],
  ...[
    'controller.quorum.voters=1@localhost:9093',
    'process.roles=broker controller.quorum.voters=2@localhost:9093',
  ].map((words) => [
    `${words} listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:SSL`,
    /Listener CONTROLLER uses SSL/,
  ]),
  ['controller.listener.names=CONTROLLER,SSL', /Listener SSL uses SSL/],
  ['listener.security.protocol.map=PLAINTEXT', /NAME:PROTOCOL/],
  ['listeners=INSIDE://:9092', /Add INSIDE:PLAINTEXT to listener.security.protocol.map/],
  ['listeners=localhost:9092', /"localhost:9092" for listeners.*NAME:\/\/host:port/],
  ['listeners=PLAINTEXT://:1,plaintext://:2', /twice/],
  ['listeners=A://:1,B://:1 listener.security.protocol.map=A:PLAINTEXT,B:PLAINTEXT', /:1 twice/],
  ['listeners=CONTROLLER://:9093', /none for clients/],
  ['advertised.listeners=OUTSIDE://host:1', /OUTSIDE, which is not in listeners/],
  ['advertised.listeners=PLAINTEXT://0.0.0.0:1', /one that clients can connect to/],
  ['inter.broker.listener.name=INSIDE', /one of PLAINTEXT/],
  ['process.roles=broker', /needs controllers/],
  ['process.roles=controller', /controller role, but no address/],
  ['process.roles=broker controller.quorum.voters=1@a:1', /names this node \(1\), but process.roles lacks/],
  ['process.roles=broker listeners=PLAINTEXT://:1,CONTROLLER://:2', /CONTROLLER, which is for a controller/],
  ['process.roles=controller listeners=PLAINTEXT://:1,CONTROLLER://:2', /PLAINTEXT, which is for a broker/],
  ['controller.quorum.voters=2@a:9093', /controller role, but no address/],
  ['controller.quorum.voters=2@a:2 listeners=PLAINTEXT://a:1,CONTROLLER://a:2', /to node 2, but node.id is 1/],
  ['controller.quorum.voters=localhost:9093', /id@host:port/],
  ['controller.quorum.voters=1@a:0,2@b:0', /id@host:port/],
  ['controller.quorum.voters=1@a:1,1@b:1', /node 1 twice/],
  ['controller.quorum.voters=1@a:1,2@a:1', /a:1 twice/],
  ['controller.quorum.voters=1@127.0.0.1:9092', /127.0.0.1:9092 twice/],
  ['controller.quorum.voters=1@a:1 controller.quorum.bootstrap.servers=a:1,b:1', /Remove one of the two keys/],
  ['controller.quorum.bootstrap.servers=other.example:9093', /controller role, but no address/],
  ['controller.quorum.bootstrap.servers=9093', /must be host:port/],
  ['broker.heartbeat.interval.ms=4000', /less than broker.session.timeout.ms/],
  ['replica.lag.time.max.ms=500', /less than replica.lag.time.max.ms/],
  ['replica.selector.class=com.example.Selector', /RackAwareReplicaSelector or empty/],
  ['node.id=1 broker.id=2', /differ/],
  ['log.dirs=a,./a', /twice/],
  ['log.dirs=', /log.dirs is empty/],
  ['log.retention.hours=0', /above 0, or -1/],
  ['log.journal.max.bytes=1000', /"1000" for log.journal.max.bytes.*from 1048576/],
  ['default.replication.factor=0', /at least 1, or -1/],
  ['group.max.session.timeout.ms=10', /must not exceed/],
  ['admin.listener=9404', /"9404" for admin.listener/],
])('%s stops the start', (words, message) => {
  expect(() => load(words)).toThrow(ConfigError);
  expect(() => load(words)).toThrow(message);
});

test('an unsupported key that asks for nothing is let through', () => {
  const { warnings } = load('zookeeper.connect= remote.log.storage.system.enable=False');
  expect(warnings).toMatchObject([
    [{ keys: ['zookeeper.connect', 'remote.log.storage.system.enable'] }, expect.stringContaining('no effect')],
  ]);
});

test('warnings name keys, never values', () => {
  const log = JSON.stringify(load('ssl.key.password=secret num.partition=secret').warnings);
  expect(log).toContain('The nearest known key is num.partitions.');
  expect(log).not.toContain('secret');
});

test('advertising another host from loopback draws a warning', () => {
  expect(load('advertised.listeners=PLAINTEXT://broker:9092').warnings.join()).toContain('only on 127.0.0.1');
});

test('no pattern of keys without effect hides a real key', () => {
  expect(Object.keys(BROKER_TABLE.settings).filter(hasNoEffect)).toEqual([]);
});

test('aliases, the admin listener and the log level are read', () => {
  const config = load('broker.id=0 log.dir=a admin.listener= log.level=WARN');
  expect(config).toMatchObject({ nodeId: 0, logDirs: [resolve('a')], adminListener: undefined });
  expect([logLevelOf(config.properties), logLevelOf({})]).toEqual(['warn', 'info']);
});

test('the largest request always fits the memory for requests', () => {
  expect(load('socket.request.max.bytes=200000000').values['queued.max.request.bytes']).toBe(200_000_000);
});
