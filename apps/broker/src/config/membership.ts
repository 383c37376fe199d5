import { hostname, networkInterfaces } from 'node:os';
import { ConfigError, type Endpoint, formatEndpoint, parseEndpoint } from '@millrace/service';
import type { BrokerValues } from './broker-settings.ts';
import { isWildcard, type Listener, type Listeners } from './listeners.ts';

/** Works out the node's part in the quorum. In doubt it only joins, since a node that founds may split a cluster. */
export function resolveMembership(values: BrokerValues, listeners: Listeners): Membership {
  const nodeId = values['node.id'];
  const voters = parseVoters(values['controller.quorum.voters']);
  const bootstrapServers = values['controller.quorum.bootstrap.servers'].map(parseBootstrapServer);
  const ownSeat = voters.find(({ id }) => id === nodeId);
  const namesNobody = voters.length === 0 && bootstrapServers.length === 0;

  if (!values['process.roles'].includes('controller')) {
    if (ownSeat) refuse(`${VOTERS} names this node (${nodeId}), but process.roles lacks controller. Change either.`);
    if (namesNobody) refuse(`process.roles is broker, so this node needs controllers. Name them in ${VOTERS}.`);
    return { controllerListeners: [], quorum: { voters, bootstrapServers, foundsAlone: false } };
  }

  const [onlyServer] = voters.length === 0 && bootstrapServers.length === 1 ? bootstrapServers : [];
  const ownServer = onlyServer && isThisNode(onlyServer, listeners) ? onlyServer : undefined;
  const controllerListeners = withListenerOn(ownSeat?.address ?? ownServer, listeners.controllers, values);
  if (controllerListeners.length === 0 && !(namesNobody && listeners.clients.length > 0)) {
    refuse(
      `Node ${nodeId} has the controller role, but no address for it. Name it in ${VOTERS}, add a controller listener ` +
        'such as CONTROLLER://127.0.0.1:9093 to listeners, or set process.roles=broker.',
    );
  }
  const usurped = ownSeat ? undefined : voters.find(({ address }) => isThisNode(address, listeners));
  if (usurped) refuse(`${VOTERS} gives this node's address to node ${usurped.id}, but node.id is ${nodeId}.`);

  const others = ownServer ? [] : bootstrapServers;
  if (
    ownSeat &&
    voters.length === 1 &&
    others.some((server) => !isThisNode(server, { ...listeners, controllers: controllerListeners }))
  ) {
    refuse(`${VOTERS} names only this node, but ${BOOTSTRAP_SERVERS} names another. Remove one of the two keys.`);
  }
  const foundsAlone = namesNobody || ownServer !== undefined || (ownSeat !== undefined && voters.length === 1);
  return { controllerListeners, quorum: { voters, bootstrapServers: others, foundsAlone } };
}

interface Membership {
  readonly controllerListeners: Listener[];
  readonly quorum: QuorumConfig;
}

export interface QuorumConfig {
  /** Those that found the quorum together. Afterwards the metadata log says who votes. */
  readonly voters: readonly ConfiguredVoter[];
  /** Further addresses at which to look for the quorum. */
  readonly bootstrapServers: readonly Endpoint[];
  /** Whether this node, with a blank disk, becomes a quorum of one. */
  readonly foundsAlone: boolean;
}

interface ConfiguredVoter {
  readonly id: number;
  readonly address: Endpoint;
}

const VOTERS = 'controller.quorum.voters';
const BOOTSTRAP_SERVERS = 'controller.quorum.bootstrap.servers';
const DEFAULT_CONTROLLER_PORT = 9093;
const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '::1'];

function parseVoters(items: readonly string[]): ConfiguredVoter[] {
  const voters = items.map((item) => {
    const [, id, text = ''] = /^(\d{1,10})@(.*)$/.exec(item) ?? [];
    const address = parseEndpoint(text);
    const isValid = address?.host && Number(id) < 2 ** 31 && (address.port > 0 || items.length === 1);
    return isValid ? { id: Number(id), address } : refuseItem(VOTERS, item, 'id@host:port');
  });
  for (const names of [voters.map(({ id }) => `node ${id}`), voters.map(({ address }) => formatEndpoint(address))]) {
    const repeated = names.find((name, index) => names.indexOf(name) !== index);
    if (repeated) refuse(`${VOTERS} names ${repeated} twice. Give each voter its own id and address.`);
  }
  return voters;
}

function parseBootstrapServer(item: string): Endpoint {
  const address = parseEndpoint(item);
  return address?.host ? address : refuseItem(BOOTSTRAP_SERVERS, item, 'host:port');
}

function withListenerOn(address: Endpoint | undefined, configured: Listener[], values: BrokerValues): Listener[] {
  if (configured.length > 0 || address === undefined) return configured;
  const name = values['controller.listener.names'][0]?.toUpperCase() ?? 'CONTROLLER';
  return [{ name, ...address, advertisedHost: address.host, advertisedPort: address.port }];
}

/** Goes by names alone, so that the start never waits for DNS. */
function isThisNode({ host, port }: Endpoint, { clients, controllers }: Listeners): boolean {
  const isAmong = (names: string[]): boolean => names.some((name) => name.toLowerCase() === host.toLowerCase());
  const isThisMachine = (): boolean =>
    isAmong(['localhost', hostname(), ...[...clients, ...controllers].map(({ advertisedHost }) => advertisedHost)]) ||
    Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ address }) => address === host));

  if (controllers.length === 0) return port === DEFAULT_CONTROLLER_PORT && isThisMachine();
  return controllers.some((listener) => {
    if (port === listener.advertisedPort && isAmong([listener.advertisedHost])) return true;
    if (port !== listener.port) return false;
    if (isWildcard(listener.host)) return isThisMachine();
    return isAmong(LOOPBACK_NAMES.includes(listener.host) ? LOOPBACK_NAMES : [listener.host]);
  });
}

function refuseItem(key: string, item: string, form: string): never {
  refuse(`Invalid value "${item}" for ${key}: it must be ${form}.`);
}

function refuse(message: string): never {
  throw new ConfigError(message);
}
