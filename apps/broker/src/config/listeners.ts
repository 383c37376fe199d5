import { hostname } from 'node:os';
import { ConfigError, type Endpoint, formatEndpoint, parseEndpoint } from '@millrace/service';
import type { BrokerValues } from './broker-settings.ts';

/** Pairs each listener with its advertised address, and parts the clients' listeners from the controller's. */
export function resolveListeners(values: BrokerValues, { areGiven }: { areGiven: boolean }): Listeners {
  const roles = values['process.roles'];
  // The default is a listener for clients.
  const bound = parseListeners('listeners', areGiven || roles.includes('broker') ? values.listeners : []);
  const advertised = parseListeners('advertised.listeners', values['advertised.listeners']);
  const controllerNames = values['controller.listener.names'].map((name) => name.toUpperCase());
  const protocols = parseProtocols(values['listener.security.protocol.map']);

  // A controller's listener is in use even where it is not bound: the voters imply it, and brokers connect to it.
  const controllerNamesInUse = controllerNames.length > 0 ? controllerNames : ['CONTROLLER'];
  for (const name of [...bound.keys(), ...controllerNamesInUse]) {
    requirePlaintext(name, protocols.get(name) ?? (controllerNamesInUse.includes(name) ? 'PLAINTEXT' : undefined));
  }
  for (const [name, { host }] of advertised) {
    if (!bound.has(name) && !controllerNames.includes(name)) {
      throw new ConfigError(`advertised.listeners names ${name}, which is not in listeners. Add it to listeners.`);
    }
    if (WILDCARD_ADDRESSES.includes(host)) {
      throw new ConfigError(
        `advertised.listeners gives ${name} the host ${host}. Use one that clients can connect to.`,
      );
    }
  }

  const listeners = [...bound].map(([name, endpoint]): Listener => {
    const { host, port } = advertised.get(name) ?? endpoint;
    const advertisedHost = isWildcard(host) ? hostname() : host;
    return { name, ...endpoint, advertisedHost, advertisedPort: port };
  });
  const clients = listeners.filter(({ name }) => !controllerNames.includes(name));
  const controllers = controllerNames.flatMap((name) => listeners.filter((listener) => listener.name === name));
  for (const [role, [first]] of [
    ['broker', clients],
    ['controller', controllers],
  ] as const) {
    if (!first || roles.includes(role)) continue;
    throw new ConfigError(
      `listeners has ${first.name}, which is for a ${role}, but process.roles is ${roles.join(',')}. ` +
        'Remove the listener, or check process.roles and controller.listener.names.',
    );
  }
  if (roles.includes('broker')) requireClientListeners(clients, values['inter.broker.listener.name']);
  return { clients, controllers };
}

export function isWildcard(host: string): boolean {
  return host === '' || WILDCARD_ADDRESSES.includes(host);
}

export function requireDistinctAddresses(listeners: readonly Listener[]): void {
  const addresses = listeners.filter(({ port }) => port !== 0).map(formatEndpoint);
  const repeated = addresses.find((address, index) => addresses.indexOf(address) !== index);
  if (repeated !== undefined) {
    throw new ConfigError(`This node would listen on ${repeated} twice. Give each listener its own port.`);
  }
}

export interface Listeners {
  readonly clients: Listener[];
  readonly controllers: Listener[];
}

/** Port 0 means any free port. */
export interface Listener extends Endpoint {
  readonly name: string;
  readonly advertisedHost: string;
  /** 0 means the port that was bound. */
  readonly advertisedPort: number;
}

const WILDCARD_ADDRESSES = ['0.0.0.0', '::'];

function parseListeners(key: string, items: readonly string[]): Map<string, Endpoint> {
  const listeners = new Map<string, Endpoint>();
  for (const item of items) {
    const [, name, address = ''] = /^([\w.-]+):\/\/(.*)$/.exec(item) ?? [];
    const endpoint = parseEndpoint(address);
    if (name === undefined || endpoint === undefined) {
      throw new ConfigError(
        `Invalid value "${item}" for ${key}: it must be NAME://host:port, with an IPv6 address in brackets.`,
      );
    }
    if (listeners.has(name.toUpperCase())) {
      throw new ConfigError(`${key} names ${name} twice. Give each listener its own name.`);
    }
    listeners.set(name.toUpperCase(), endpoint);
  }
  return listeners;
}

function parseProtocols(items: readonly string[]): Map<string, string> {
  return new Map(
    items.map((item) => {
      const [name, protocol, ...rest] = item.split(':').map((part) => part.trim().toUpperCase());
      if (!name || !protocol || rest.length > 0) {
        throw new ConfigError(`Invalid value "${item}" for listener.security.protocol.map: it must be NAME:PROTOCOL.`);
      }
      return [name, protocol];
    }),
  );
}

function requirePlaintext(name: string, protocol: string | undefined): void {
  if (protocol === undefined) {
    throw new ConfigError(`Listener ${name} has no protocol. Add ${name}:PLAINTEXT to listener.security.protocol.map.`);
  }
  if (protocol !== 'PLAINTEXT') {
    throw new ConfigError(
      `Listener ${name} uses ${protocol}, and Millrace speaks only PLAINTEXT. ` +
        'Remove it from listeners and controller.listener.names, or use a PLAINTEXT listener on a trusted network.',
    );
  }
}

function requireClientListeners(clients: readonly Listener[], interBrokerName: string | null): void {
  if (clients.length === 0) {
    throw new ConfigError('listeners has none for clients. Add one, such as PLAINTEXT://127.0.0.1:9092.');
  }
  const names = clients.map(({ name }) => name);
  if (interBrokerName !== null && !names.includes(interBrokerName.toUpperCase())) {
    throw new ConfigError(
      `Invalid value "${interBrokerName}" for inter.broker.listener.name: it must be one of ${names.join(', ')}.`,
    );
  }
}
