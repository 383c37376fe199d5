import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError, gatherProperties, type Properties } from '@millrace/service';
import { InvalidArgumentError } from 'commander';

/** The properties of each node. The environment is left out: a developer's KAFKA_* variables are for other programs. */
export function devNodes(options: DevOptions): Properties[] {
  const overrides = gatherProperties({ overrides: options.override });
  requireRoomForAll(options, overrides);
  const nodeIds = Array.from({ length: options.brokers }, (_, index) => index + 1);
  const address = (port: number, nodeId: number): string => `${LOOPBACK}:${port + shiftOf(options, nodeId)}`;
  const voters = nodeIds.slice(0, MAX_VOTERS).map((nodeId) => `${nodeId}@${address(CONTROLLER_PORT, nodeId)}`);

  return nodeIds.map((nodeId) => ({
    // The alias, which yields to an override under either name.
    'log.dir': folderOf(options, nodeId),
    listeners: `PLAINTEXT://${address(BROKER_PORT, nodeId)}`,
    // While the key is unset, a taken admin port is only a warning.
    ...(shiftOf(options, nodeId) > 0 && { 'admin.listener': address(ADMIN_PORT, nodeId) }),
    ...(options.brokers > 1 && {
      'node.id': String(nodeId),
      'process.roles': nodeId <= MAX_VOTERS ? 'broker,controller' : 'broker',
      'controller.quorum.voters': voters.join(','),
    }),
    'group.initial.rebalance.delay.ms': '0',
    ...overrides,
  }));
}

export interface DevOptions {
  readonly dataDir: string;
  readonly portOffset: number;
  readonly brokers: number;
  readonly override?: readonly string[];
}

export const LOOPBACK = '127.0.0.1';
const BROKER_PORT = 9092;
const CONTROLLER_PORT = 9093;
const ADMIN_PORT = 9404;
const PORTS_PER_NODE = 100;
const MAX_PORT_OFFSET = 65_535 - ADMIN_PORT;
const MAX_BROKERS = 9;
const MAX_VOTERS = 3;
const PER_NODE_KEYS = [
  'node.id',
  'broker.id',
  'log.dir',
  'log.dirs',
  'metadata.log.dir',
  'listeners',
  'advertised.listeners',
];

export const parsePortOffset = wholeNumberParser(0, MAX_PORT_OFFSET);
export const parseBrokerCount = wholeNumberParser(1, MAX_BROKERS);

export function parseDataDir(text: string): string {
  if (text !== '' && !text.includes(',')) return text;
  throw new InvalidArgumentError('It must be a path without commas, which separate the entries of log.dirs.');
}

function wholeNumberParser(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

function shiftOf({ portOffset }: DevOptions, nodeId: number): number {
  return portOffset + PORTS_PER_NODE * (nodeId - 1);
}

function folderOf({ dataDir }: DevOptions, nodeId: number): string {
  return join(dataDir, nodeId === 1 ? 'broker' : `broker-${nodeId}`);
}

/** A cluster can grow, but the nodes that were left out would take their votes and their replicas with them. */
function requireRoomForAll(options: DevOptions, overrides: Properties): void {
  const { brokers, dataDir } = options;
  let existing = brokers;
  while (existsSync(folderOf(options, existing + 1))) existing++;
  if (existing > brokers) {
    throw new ConfigError(
      `${dataDir} holds a cluster of ${existing}. Use --brokers ${existing}, or another --data-dir.`,
    );
  }
  if (shiftOf(options, brokers) > MAX_PORT_OFFSET) {
    throw new ConfigError(`The ports of ${brokers} brokers would go past 65535. Use a lower --port-offset.`);
  }
  const shared = brokers > 1 ? PER_NODE_KEYS.find((key) => key in overrides) : undefined;
  if (shared) throw new ConfigError(`${shared} differs from node to node, so it cannot be overridden with --brokers.`);
}
