import type { CallerConnection, RequestDispatcher } from '@millrace/broker/node';
import type { Chunk } from '@millrace/protocol';
import { frameOf } from './client-end.ts';
import type { Process } from './process.ts';
import type { Socket } from './wires.ts';
import type { World } from './world.ts';

/** Starts and answers a connection's requests by the rules of the broker's ClientConnection. */
export class ServerEnd implements CallerConnection {
  readonly listenerName: string;
  readonly host: string;
  readonly #world: World;
  readonly #port: Port;
  readonly #socket: Socket;
  readonly #received: Buffer[] = [];
  readonly #pending: { isReady: boolean; frame?: Buffer }[] = [];
  #closing: AbortController | undefined;
  #arePendingPipelined = false;
  #holdCount = 0;

  constructor(world: World, port: Port, socket: Socket) {
    this.listenerName = port.listenerName;
    this.host = socket.remoteHost;
    this.#world = world;
    this.#port = port;
    this.#socket = socket;
    port.connections.add(this);
    socket.onFrame = (frame) => (this.#received.push(frame), this.serve());
    socket.onClose = () => (port.connections.delete(this), this.#closing?.abort());
  }

  get signal(): AbortSignal {
    this.#closing ??= new AbortController();
    if (!this.#socket.isOpen) this.#closing.abort();
    return this.#closing.signal;
  }

  holdUntil(work: Promise<unknown>): void {
    this.#holdCount++;
    const release = (): void => (this.#holdCount--, this.serve());
    work.then(release, release);
  }

  close(): void {
    this.#socket.close();
  }

  serve(): void {
    const { dispatcher } = this.#port;
    while (dispatcher && this.#socket.isOpen && this.#holdCount === 0 && this.#received.length > 0) {
      const isPipelined = dispatcher.isPipelined(this.#received[0]!);
      if (this.#pending.length > 0 && !(isPipelined && this.#arePendingPipelined)) return;
      this.#arePendingPipelined = isPipelined;
      this.#start(dispatcher, this.#received.shift()!);
    }
  }

  #start(dispatcher: RequestDispatcher, frame: Buffer): void {
    const answer: { isReady: boolean; frame?: Buffer } = { isReady: false };
    const complete = (chunks: Chunk[] | undefined): void => {
      if (!this.#socket.isOpen) return;
      answer.isReady = true;
      answer.frame = chunks && frameOf(chunks);
      while (this.#pending[0]?.isReady) {
        const ready = this.#pending.shift()!.frame;
        if (ready) this.#socket.send(ready);
      }
    };
    this.#pending.push(answer);
    const response = dispatcher.dispatch(frame, this);
    if (!(response instanceof Promise)) return complete(response);
    response.then(
      (chunks) => (complete(chunks), this.serve()),
      (error: unknown) => this.#world.fail(error),
    );
  }
}

/** A bound listener. Its connections wait until it has a dispatcher. */
export class Port {
  readonly process: Process;
  readonly listenerName: string;
  readonly connections = new Set<ServerEnd>();
  dispatcher: RequestDispatcher | undefined;
  #isClosed = false;

  constructor(process: Process, listenerName: string) {
    this.process = process;
    this.listenerName = listenerName;
  }

  get isOpen(): boolean {
    return this.process.isAlive && !this.#isClosed;
  }

  serve(dispatcher: RequestDispatcher): void {
    this.dispatcher = dispatcher;
    for (const connection of this.connections) this.process.soon(() => connection.serve());
  }

  close(): void {
    this.#isClosed = true;
    for (const connection of this.connections) connection.close();
  }
}
