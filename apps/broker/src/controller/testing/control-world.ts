import { setImmediate } from 'node:timers/promises';
import {
  ConnectionError,
  decodeResponse,
  encodeRequest,
  randomUuid,
  SIZE_PREFIX_BYTES,
  type Api,
  type Chunk,
  type RequestInput,
  type ResponseOf,
} from '@millrace/protocol';
import { silentLogger, type Endpoint, type Properties } from '@millrace/service';
import { ManualClock } from '@millrace/testing';
import { loadBrokerConfig } from '../../config/index.ts';
import { Dispatcher, type RequestDispatcher } from '../../dispatch/dispatcher.ts';
import { OWN_PROCESS, type CallerConnection } from '../../dispatch/handler.ts';
import { CONTROLLER_HANDLERS, HANDLERS } from '../../handlers/index.ts';
import type { Network, PeerConnection } from '../../network/network.ts';
import type { Services } from '../../services.ts';
import { BrokerSession } from '../broker-session.ts';
import { ControllerClient } from '../controller-client.ts';
import { Controller } from '../controller.ts';
import { MetadataFeed } from '../metadata-feed.ts';
import type { PartitionKey } from '../metadata-image.ts';
import { LogReplica, SharedLog } from './shared-log.ts';

const STEP_MS = 25;

/** The control planes of several nodes, on a manual clock and a network in memory. */
export class ControlWorld {
  readonly clock = new ManualClock();
  readonly log = new SharedLog();
  /** By host. */
  readonly nodes = new Map<string, ControlNode>();
  readonly warnings: string[] = [];
  readonly properties: Properties;

  constructor(properties: Properties = {}) {
    this.properties = properties;
  }

  /** Node 1 is the active controller, and every broker serves. */
  static async start(count: number, properties?: Properties): Promise<[ControlWorld, ...ControlNode[]]> {
    const world = new ControlWorld(properties);
    const nodes = Array.from({ length: count }, (_, index) => new ControlNode(world, index + 1));
    world.log.elect(1);
    await Promise.all(nodes.map((node) => node.join()));
    await world.advanceMs(0);
    return [world, ...nodes];
  }

  async advanceMs(durationMs: number): Promise<void> {
    await setImmediate();
    for (let passedMs = 0; passedMs < durationMs; passedMs += STEP_MS) {
      this.clock.advanceMs(STEP_MS);
      await setImmediate();
    }
  }
}

export class ControlNode {
  readonly log: LogReplica;
  readonly feed: MetadataFeed;
  readonly controller: Controller;
  readonly client: ControllerClient;
  readonly session: BrokerSession;
  readonly #world: ControlWorld;
  readonly #host: string;
  readonly #forNodes: RequestDispatcher;
  readonly #forClients: RequestDispatcher;
  /** Those that this node opened. */
  readonly #connections = new Set<AbortController>();
  /** A silent node accepts connections, and neither sends nor answers. */
  state: 'running' | 'silent' | 'dead' = 'running';
  /** As when its advertised address leads elsewhere. */
  refusesConnections = false;

  constructor(world: ControlWorld, nodeId: number, host = `node-${nodeId}`) {
    this.#world = world;
    this.#host = host;
    const config = loadBrokerConfig({ 'node.id': String(nodeId), ...world.properties }, silentLogger);
    const logger = { ...silentLogger, warn: (...parts: unknown[]) => void world.warnings.push(String(parts.at(-1))) };
    const network = { connect: (endpoint: Endpoint) => this.#connect(endpoint) } as unknown as Network;
    const environment = { clock: world.clock, logger, network, randomUuid };
    const log = (this.log = new LogReplica(world.log));
    const feed = (this.feed = new MetadataFeed(log, logger));
    const controller = (this.controller = new Controller({ config, environment, log, feed }));
    const controllerClient = (this.client = new ControllerClient({ config, environment, log, feed }));
    this.session = new BrokerSession({ config, environment, controllerClient, feed });
    const services = {
      ...environment,
      config,
      quorum: log,
      metadata: feed.image,
      controller,
      controllerClient,
    } as unknown as Services;
    this.#forNodes = new Dispatcher(CONTROLLER_HANDLERS, services);
    this.#forClients = new Dispatcher(HANDLERS, services);
    controllerClient.useLocally(this.#forNodes);
    world.nodes.set(host, this);
    log.start(feed);
  }

  register(directoryIds = [randomUuid()]): Promise<number> {
    const listener = {
      name: 'PLAINTEXT',
      host: this.#host,
      port: 9092,
      advertisedHost: this.#host,
      advertisedPort: 9092,
    };
    return this.session.register({ listeners: [listener], directoryIds });
  }

  async join(directoryIds?: string[], lostWrites: PartitionKey[] = []): Promise<void> {
    await this.register(directoryIds);
    await this.session.serve(lostWrites);
  }

  /** As a client does. */
  ask<A extends Api>(api: A, version: number, request: RequestInput<A>): Promise<ResponseOf<A>> {
    return exchange(this.#forClients, { ...OWN_PROCESS, listenerName: 'PLAINTEXT' }, api, version, request);
  }

  closeConnections(): void {
    for (const connection of this.#connections) connection.abort();
  }

  kill(): void {
    this.state = 'dead';
    this.#world.log.replicas.delete(this.log);
    for (const part of [this.session, this.client, this.controller]) part.close();
    this.closeConnections();
  }

  async #connect({ host }: Endpoint): Promise<PeerConnection> {
    const target = this.#world.nodes.get(host)!;
    if (target.state === 'dead' || target.refusesConnections) {
      throw new ConnectionError('Refused', { cause: { code: 'ECONNREFUSED' } });
    }
    const closing = new AbortController();
    const { signal } = closing;
    this.#connections.add(closing);
    const caller = { ...OWN_PROCESS, signal };
    return {
      closed: new Promise((resolve) => signal.addEventListener('abort', () => resolve())),
      close: async () => closing.abort(),
      send: (api, version, request) => {
        const isLost = this.state !== 'running' || target.state !== 'running';
        return isLost ? new Promise(() => {}) : exchange(target.#forNodes, caller, api, version, request);
      },
    };
  }
}

async function exchange<A extends Api>(
  dispatcher: RequestDispatcher,
  caller: CallerConnection,
  api: A,
  version: number,
  request: RequestInput<A>,
): Promise<ResponseOf<A>> {
  const frameOf = (chunks: Chunk[]): Buffer => Buffer.concat(chunks as Buffer[]).subarray(SIZE_PREFIX_BYTES);
  const frame = frameOf(encodeRequest(api, version, { correlationId: 1, clientId: 'test' }, request));
  return decodeResponse(api, version, frameOf((await dispatcher.dispatch(frame, caller))!)).response;
}
