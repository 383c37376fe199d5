import type { Listener, Network, PeerConnection, Server } from '@millrace/broker/node';
import { ConnectionError, type Api } from '@millrace/protocol';
import { formatEndpoint, type Endpoint } from '@millrace/service';
import { ClientEnd } from './client-end.ts';
import type { Process } from './process.ts';
import { Port, ServerEnd } from './server-end.ts';
import { Socket, Wires } from './wires.ts';
import type { World } from './world.ts';

/** TCP between simulated processes, carrying real frames. */
export class SimulatedNetwork {
  readonly wires: Wires;
  /** How likely a request between two nodes is to come a second time, on a connection of its own. */
  duplicateChance = 0;
  /** Is shown each answer that a caller gets. */
  onAnswer: ((api: Api, request: unknown, response: unknown) => void) | undefined;
  readonly #world: World;
  readonly #ports = new Map<string, Port>();

  constructor(world: World) {
    this.#world = world;
    this.wires = new Wires(world);
  }

  /** Only a node's requests are duplicated here. The clients make their own retries. */
  of(process: Process, { isNode }: { isNode: boolean }): Network {
    return {
      connect: (endpoint, signal) => this.#connect(process, endpoint, signal, isNode),
      listen: (listeners) => Promise.resolve(this.#listen(process, listeners)),
    };
  }

  #listen(process: Process, listeners: readonly Listener[]): Server {
    const ports = listeners.map((listener) => {
      const port = new Port(process, listener.name);
      this.#ports.set(formatEndpoint(listener), port);
      return port;
    });
    return {
      listeners,
      serve: (dispatcher) => ports.forEach((port) => port.serve(dispatcher)),
      metrics: () => [],
      close: () => Promise.resolve(ports.forEach((port) => port.close())),
    };
  }

  #connect(process: Process, endpoint: Endpoint, signal: AbortSignal, isNode: boolean): Promise<PeerConnection> {
    return new Promise((resolve, reject) => {
      const fail = (code: string): void =>
        reject(new ConnectionError(`Connection to ${endpoint.host}: ${code}`, { cause: { code } }));
      const socket = new Socket(this.wires, process, endpoint.host);
      const abort = (): void => (socket.close(), fail('ABORT_ERR'));
      signal.addEventListener('abort', abort);
      const client = new ClientEnd(socket, {
        sent: (frame) => isNode && this.#maybeDuplicate(process, endpoint, frame),
        answered: (api, request, response) => {
          this.#world.trace?.(`${process.host} > ${endpoint.host} ${api.name} ${brief(request)} ${brief(response)}`);
          this.onAnswer?.(api, request, response);
        },
      });
      this.#open(socket, endpoint, (isAccepted) => {
        signal.removeEventListener('abort', abort);
        if (!isAccepted) socket.close();
        if (isAccepted) resolve(client);
        else fail('ECONNREFUSED');
      });
    });
  }

  /** The kernel answers, so a paused process accepts too. */
  #open(socket: Socket, endpoint: Endpoint, answer: (isAccepted: boolean) => void): void {
    const { process } = socket;
    socket.transmit(() => {
      const port = this.#ports.get(formatEndpoint(endpoint));
      const isAccepted = port?.isOpen === true;
      if (isAccepted) new ServerEnd(this.#world, port, socket.pairWith(port.process));
      this.wires.carry(endpoint.host, process.host, () => process.run(() => answer(isAccepted)));
    });
  }

  #maybeDuplicate(process: Process, endpoint: Endpoint, frame: Buffer): void {
    if (this.duplicateChance === 0 || !this.#world.random.chance(this.duplicateChance)) return;
    process.after(this.#world.spread(1, 2000), () => {
      const socket = new Socket(this.wires, process, endpoint.host);
      socket.onFrame = () => socket.close();
      this.#open(socket, endpoint, (isAccepted) => (isAccepted ? socket.send(frame) : socket.close()));
      this.#world.count('duplicate request');
    });
  }
}

function brief(message: unknown): string {
  return JSON.stringify(message, (_, value: unknown) => {
    if (typeof value === 'bigint') return Number(value);
    const { type, data } = (value ?? {}) as { type?: string; data?: unknown[] };
    return type === 'Buffer' ? `${data!.length} bytes` : value;
  });
}
