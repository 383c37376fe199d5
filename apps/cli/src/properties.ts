import { join } from 'node:path';
import { gatherProperties, type Properties } from '@millrace/service';
import { InvalidArgumentError } from 'commander';

export function brokerProperties(
  file: string | undefined,
  environment: NodeJS.ProcessEnv,
  overrides?: readonly string[],
): Properties {
  // The Kafka images take this one key without the prefix.
  const variables = { ...(environment.CLUSTER_ID && { KAFKA_CLUSTER_ID: environment.CLUSTER_ID }), ...environment };
  return gatherProperties({ file, environment: { prefix: 'KAFKA_', variables }, overrides });
}

/** Leaves the environment out: in a developer's shell, KAFKA_* variables are meant for other programs. */
export function devProperties({ dataDir, portOffset, override }: DevOptions): Properties {
  return {
    // The alias, which yields to an override under either name.
    'log.dir': join(dataDir, 'broker'),
    listeners: `PLAINTEXT://${LOOPBACK}:${BROKER_PORT + portOffset}`,
    // While the key is unset, a taken admin port is only a warning.
    ...(portOffset > 0 && { 'admin.listener': `${LOOPBACK}:${ADMIN_PORT + portOffset}` }),
    'group.initial.rebalance.delay.ms': '0',
    ...gatherProperties({ overrides: override }),
  };
}

export interface DevOptions {
  readonly dataDir: string;
  readonly portOffset: number;
  readonly override?: readonly string[];
}

export const LOOPBACK = '127.0.0.1';
const BROKER_PORT = 9092;
const ADMIN_PORT = 9404;
const MAX_PORT_OFFSET = 65_535 - ADMIN_PORT;

export function parsePortOffset(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_PORT_OFFSET) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 0 to ${MAX_PORT_OFFSET}.`);
}

export function parseDataDir(text: string): string {
  if (text !== '' && !text.includes(',')) return text;
  throw new InvalidArgumentError('It must be a path without commas, which separate the entries of log.dirs.');
}
