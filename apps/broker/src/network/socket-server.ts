import { createServer, type Server as NetServer, type Socket } from 'node:net';
import { counter, every, gauge, listen, type Clock, type Logger, type MetricFamily } from '@millrace/service';
import type { BrokerConfig, Listener } from '../config/index.ts';
import type { RequestDispatcher } from '../dispatch/dispatcher.ts';
import { ClientConnection } from './client-connection.ts';
import type { Server } from './network.ts';
import { RequestMemory } from './request-memory.ts';

/** The listeners and their connections. Clients that connect before `serve` wait. */
export class SocketServer implements Server {
  /** With the ports that were really bound. */
  readonly listeners: Listener[] = [];
  readonly #config: BrokerConfig;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #memory: RequestMemory;
  readonly #servers: NetServer[] = [];
  readonly #connections = new Set<ClientConnection>();
  readonly #early: { socket: Socket; listenerName: string }[] = [];
  readonly #traffic = { receivedBytes: 0, sentBytes: 0 };
  #dispatcher: RequestDispatcher | undefined;
  #stopIdleCheck: (() => void) | undefined;

  constructor(config: BrokerConfig, clock: Clock, logger: Logger) {
    this.#config = config;
    this.#clock = clock;
    this.#logger = logger;
    const poisons = process.env.MILLRACE_POISON_BUFFERS !== undefined;
    this.#memory = new RequestMemory({ maxBytes: config.values['queued.max.request.bytes'], clock, poisons });
  }

  async listen(listeners: readonly Listener[]): Promise<void> {
    const backlog = this.#config.values['socket.listen.backlog.size'];
    for (const listener of listeners) {
      const options = { pauseOnConnect: true, noDelay: true, keepAlive: true };
      const server = createServer(options, (socket) => this.#accept(socket, listener.name));
      const port = await listen(server, { ...listener, backlog }, 'listeners');
      server.on('error', (error) => this.#logger.warn({ error }, 'Could not accept a connection'));
      this.#servers.push(server);
      this.listeners.push({ ...listener, port, advertisedPort: listener.advertisedPort || port });
    }
  }

  serve(dispatcher: RequestDispatcher): void {
    this.#dispatcher = dispatcher;
    for (const { socket, listenerName } of this.#early.splice(0)) this.#accept(socket, listenerName);
    const idleMs = this.#config.values['connections.max.idle.ms'];
    if (idleMs > 0) this.#stopIdleCheck = every(this.#clock, idleMs, () => this.#closeIdleConnections());
  }

  metrics(): MetricFamily[] {
    const { receivedBytes, sentBytes } = this.#traffic;
    return [
      gauge('millrace_connections', 'Open client connections.', this.#connections.size),
      gauge('millrace_request_memory_bytes', 'Memory held by unfinished requests.', this.#memory.claimedBytes),
      counter('millrace_received_bytes_total', 'Bytes read from clients.', receivedBytes),
      counter('millrace_sent_bytes_total', 'Bytes sent to clients.', sentBytes),
    ];
  }

  async close(): Promise<void> {
    this.#stopIdleCheck?.();
    this.#memory.close();
    for (const { socket } of this.#early) socket.destroy();
    for (const connection of this.#connections) connection.close();
    await Promise.all(this.#servers.map((server) => new Promise((resolve) => server.close(resolve))));
  }

  #accept(socket: Socket, listenerName: string): void {
    const dispatcher = this.#dispatcher;
    if (!dispatcher) return void this.#early.push({ socket, listenerName });
    const connection = new ClientConnection(socket, listenerName, {
      dispatcher,
      memory: this.#memory,
      maxRequestBytes: this.#config.values['socket.request.max.bytes'],
      clock: this.#clock,
      logger: this.#logger,
      traffic: this.#traffic,
    });
    this.#connections.add(connection);
    connection.signal.addEventListener('abort', () => this.#connections.delete(connection));
  }

  /** So a silent connection goes after one to two of its idle periods, and traffic needs no look at the clock. */
  #closeIdleConnections(): void {
    for (const connection of this.#connections) {
      if (!connection.wasActive) connection.close();
      connection.wasActive = false;
    }
  }
}
