import { resolve } from 'node:path';
import {
  ConfigError,
  type Endpoint,
  type Logger,
  type LogLevel,
  parseEndpoint,
  type Properties,
} from '@millrace/service';
import { BROKER_TABLE, type BrokerValues } from './broker-settings.ts';
import { checkTopicDefaults } from './check-overrides.ts';
import { checkUnsupported, hasNoEffect, isUnsupported } from './foreign-keys.ts';
import { topicDefaultsOf } from './layers.ts';
import { type Listener, requireDistinctAddresses, resolveListeners } from './listeners.ts';
import { type QuorumConfig, resolveMembership } from './membership.ts';
import type { TopicConfig } from './topic-settings.ts';

/** Checks the properties and derives what the broker needs from them, or throws a ConfigError. */
export function loadBrokerConfig(properties: Properties, logger: Logger): BrokerConfig {
  const given = Object.entries(properties);
  refuse(given.map(([name, text]) => checkUnsupported(name, text)));

  const withoutEffect = Object.keys(properties).filter((name) => hasNoEffect(name) || isUnsupported(name));
  const own = given.filter(([name]) => !withoutEffect.includes(name));
  const values = BROKER_TABLE.read(Object.fromEntries(own), logger);
  const topicDefaults = topicDefaultsOf(new Map(own));
  refuse([checkTopicDefaults(topicDefaults), ...checkAgreement(values, properties)]);

  const listeners = resolveListeners(values, { areGiven: properties.listeners !== undefined });
  const { clients } = listeners;
  const { controllerListeners, quorum } = resolveMembership(values, listeners);
  requireDistinctAddresses([...clients, ...controllerListeners]);
  const logDirs = resolveLogDirs(values['log.dirs']);
  const adminListener = parseAdminListener(values['admin.listener']);

  if (withoutEffect.length > 0) logger.warn({ keys: withoutEffect }, 'These Kafka keys have no effect in Millrace');
  if (properties.listeners === undefined && clients.length > 0 && values['advertised.listeners'].length > 0) {
    logger.warn('advertised.listeners is set without listeners, so the broker listens only on 127.0.0.1:9092');
  }
  return {
    values: {
      ...values,
      'queued.max.request.bytes': Math.max(values['queued.max.request.bytes'], values['socket.request.max.bytes']),
    },
    properties,
    topicDefaults,
    nodeId: values['node.id'],
    isBroker: values['process.roles'].includes('broker'),
    isController: values['process.roles'].includes('controller'),
    quorum,
    expectedBrokerCount: Math.max(quorum.voters.length, 1),
    logDirs,
    metadataLogDir: resolve(values['metadata.log.dir'] ?? logDirs[0]),
    listeners: clients,
    controllerListeners,
    interBrokerListenerName: values['inter.broker.listener.name']?.toUpperCase() ?? defaultInterBrokerName(clients),
    adminListener,
  };
}

export interface BrokerConfig {
  readonly values: BrokerValues;
  /** As given. They may hold secrets under keys that the broker does not use. */
  readonly properties: Properties;
  /** What a topic gets before any dynamic override. */
  readonly topicDefaults: TopicConfig;
  readonly nodeId: number;
  readonly isBroker: boolean;
  readonly isController: boolean;
  readonly quorum: QuorumConfig;
  /** The number of configured voters, and at least 1. */
  readonly expectedBrokerCount: number;
  /** Absolute paths. */
  readonly logDirs: string[];
  readonly metadataLogDir: string;
  /** The listeners for clients. Empty without the broker role. */
  readonly listeners: Listener[];
  /** Other nodes use the first. Empty without the controller role, and for a lone node that configures none. */
  readonly controllerListeners: Listener[];
  readonly interBrokerListenerName: string;
  /** Undefined when it is turned off. */
  readonly adminListener: Endpoint | undefined;
}

/** The level of the logger that `loadBrokerConfig` is to be given. */
export function logLevelOf({ 'log.level': text }: Properties): LogLevel {
  return BROKER_TABLE.parse('log.level', text ?? BROKER_TABLE.settings['log.level'].defaultText ?? '') as LogLevel;
}

function refuse(problems: (string | undefined)[]): void {
  const found = problems.filter((problem) => problem !== undefined);
  if (found.length > 0) throw new ConfigError(found.join('\n'));
}

function* checkAgreement(values: BrokerValues, { 'broker.id': brokerId }: Properties): Generator<string> {
  if (brokerId !== undefined && Number(brokerId) !== values['node.id']) {
    yield `node.id (${values['node.id']}) and broker.id (${brokerId}) differ. Set only one of them.`;
  }
  const { 'group.min.session.timeout.ms': minMs, 'group.max.session.timeout.ms': maxMs } = values;
  if (minMs > maxMs) {
    yield `group.min.session.timeout.ms (${minMs}) must not exceed group.max.session.timeout.ms (${maxMs}).`;
  }
  for (const [shorter, longer] of [
    ['broker.heartbeat.interval.ms', 'broker.session.timeout.ms'],
    ['replica.fetch.wait.max.ms', 'replica.lag.time.max.ms'],
    ['replica.fetch.wait.max.ms', 'replica.socket.timeout.ms'],
  ] as const) {
    if (values[shorter] < values[longer]) continue;
    yield `${shorter} (${values[shorter]}) must be less than ${longer} (${values[longer]}).`;
  }
  for (const key of ['default.replication.factor', 'offsets.topic.replication.factor'] as const) {
    if (values[key] === 0) yield `Invalid value "0" for ${key}: it must be at least 1, or -1.`;
  }
}

function defaultInterBrokerName(clients: readonly Listener[]): string {
  const names = clients.map(({ name }) => name);
  return names.includes('PLAINTEXT') ? 'PLAINTEXT' : (names[0] ?? 'PLAINTEXT');
}

function resolveLogDirs(paths: readonly string[]): [string, ...string[]] {
  const [first, ...others] = new Set(paths.map((path) => resolve(path)));
  if (first === undefined) throw new ConfigError('log.dirs is empty. Name at least one directory.');
  if (1 + others.length < paths.length) throw new ConfigError(`log.dirs names a directory twice: ${paths.join(',')}.`);
  return [first, ...others];
}

function parseAdminListener(text: string): Endpoint | undefined {
  const endpoint = parseEndpoint(text);
  if (endpoint === undefined && text !== '') {
    throw new ConfigError(`Invalid value "${text}" for admin.listener: it must be host:port, or empty to turn it off.`);
  }
  return endpoint;
}
