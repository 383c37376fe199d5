import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';

/** A silent link holds bytes back, and delivers them late when it heals. The other kind resets every connection. */
export type Cut = 'silent' | 'reset';

interface Call {
  readonly link: string;
  readonly caller: Socket;
  readonly callee: Socket;
}

/** The network between nodes, as loopback proxies that tell callers apart by the client id of their first request. */
export class Links {
  readonly #cuts = new Map<string, Cut>();
  readonly #calls = new Set<Call>();

  /** Passes connections from `publicPort` on to the node's `port`, until the server is closed. */
  async proxy(nodeId: number, publicPort: number, port: number): Promise<Server> {
    const server = createServer({ noDelay: true }, (caller) => {
      caller.on('error', () => {});
      caller.once('data', (first: Buffer) => {
        caller.pause().unshift(first);
        const [, callerId] = /millrace-node-(\d+)/.exec(first.toString('latin1'))!;
        const callee = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => {});
        const call = { link: `${callerId}>${nodeId}`, caller, callee };
        this.#calls.add(call);
        for (const socket of [caller, callee]) socket.on('close', () => this.#apply(call));
        this.#apply(call);
      });
    });
    await once(server.listen(publicPort, '127.0.0.1'), 'listening');
    return server;
  }

  /** Affects the connections that one node opens to the other, and not those that it accepts. */
  cut(callerId: number, calleeId: number, cut: Cut): void {
    this.#cuts.set(`${callerId}>${calleeId}`, cut);
    for (const call of this.#calls) this.#apply(call);
  }

  heal(): void {
    this.#cuts.clear();
    for (const call of this.#calls) this.#apply(call);
  }

  #apply(call: Call): void {
    const { link, caller, callee } = call;
    const cut = this.#cuts.get(link);
    caller.unpipe();
    callee.unpipe();
    if (cut === 'silent') return;
    if (cut === undefined && !caller.destroyed && !callee.destroyed) return void caller.pipe(callee).pipe(caller);
    this.#calls.delete(call);
    for (const socket of [caller, callee]) {
      if (socket.connecting || socket.writableEnded) socket.destroy();
      else if (!socket.destroyed) socket.resetAndDestroy();
    }
  }
}
