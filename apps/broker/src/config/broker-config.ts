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
import { type Listener, resolveListeners } from './listeners.ts';
import { requireQuorumOfOne } from './membership.ts';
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

  const { clients, controllers } = resolveListeners(values);
  requireQuorumOfOne(values, clients, controllers);
  const logDirs = resolveLogDirs(values['log.dirs']);
  const adminListener = parseAdminListener(values['admin.listener']);

  if (withoutEffect.length > 0) logger.warn({ keys: withoutEffect }, 'These Kafka keys have no effect in Millrace');
  if (properties.listeners === undefined && values['advertised.listeners'].length > 0) {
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
    logDirs,
    metadataLogDir: resolve(values['metadata.log.dir'] ?? logDirs[0]),
    listeners: clients,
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
  /** Absolute paths. */
  readonly logDirs: string[];
  readonly metadataLogDir: string;
  /** The listeners for clients. A quorum of one opens none for its controller. */
  readonly listeners: Listener[];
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
  for (const key of ['default.replication.factor', 'offsets.topic.replication.factor'] as const) {
    if (values[key] === 0) yield `Invalid value "0" for ${key}: it must be at least 1, or -1.`;
  }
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
