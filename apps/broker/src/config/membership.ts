import { hostname, networkInterfaces } from 'node:os';
import { ConfigError, type Endpoint, parseEndpoint } from '@millrace/service';
import type { BrokerValues } from './broker-settings.ts';
import type { Listener } from './listeners.ts';

/** Refuses a node that was meant to join others: started alone, each would become a cluster of its own. */
export function requireQuorumOfOne(values: BrokerValues, clients: Listener[], controllers: Listener[]): void {
  const roles = values['process.roles'];
  if (!roles.includes('broker') || !roles.includes('controller')) {
    throw new ConfigError(`process.roles is ${roles.join(',')}, but ${SINGLE_NODE}. Set it to broker,controller.`);
  }

  requireOnlyThisNode(values, 'controller.quorum.voters', `node.id is ${values['node.id']}`, (voter) => {
    const [, id, address = ''] = /^(\d+)@(.*)$/.exec(voter) ?? [];
    if (parseEndpoint(address) === undefined) throw malformed('controller.quorum.voters', voter, 'id@host:port');
    return Number(id) === values['node.id'];
  });

  const ports = controllers.flatMap(({ port, advertisedPort }) => [port, advertisedPort]);
  if (ports.length === 0) ports.push(DEFAULT_CONTROLLER_PORT);
  requireOnlyThisNode(values, 'controller.quorum.bootstrap.servers', `controller is on port ${ports[0]}`, (server) => {
    const endpoint = parseEndpoint(server);
    if (endpoint === undefined) throw malformed('controller.quorum.bootstrap.servers', server, 'host:port');
    return ports.includes(endpoint.port) && isOwnHost(endpoint, [...clients, ...controllers]);
  });
}

const SINGLE_NODE = 'Millrace runs as a single node';
const DEFAULT_CONTROLLER_PORT = 9093;

function requireOnlyThisNode(
  values: BrokerValues,
  key: 'controller.quorum.voters' | 'controller.quorum.bootstrap.servers',
  identity: string,
  isThisNode: (item: string) => boolean,
): void {
  const items = values[key];
  if (items.length <= 1 && items.every(isThisNode)) return;
  throw new ConfigError(
    `${key} is ${items.join(',')}, but ${SINGLE_NODE}. Remove the key, or name only this node, whose ${identity}.`,
  );
}

/** Goes by names alone, so that the start never waits for DNS. */
function isOwnHost({ host }: Endpoint, listeners: Listener[]): boolean {
  const names = ['localhost', hostname(), ...listeners.flatMap((listener) => [listener.host, listener.advertisedHost])];
  return (
    names.some((name) => name.toLowerCase() === host.toLowerCase()) ||
    Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ address }) => address === host))
  );
}

function malformed(key: string, item: string, form: string): ConfigError {
  return new ConfigError(`Invalid value "${item}" for ${key}: it must be ${form}.`);
}
