import type { PeerConnection } from '@millrace/broker/node';
import { FileRegion } from '@millrace/log';
import {
  ConnectionError,
  decodeResponse,
  encodeRequest,
  SIZE_PREFIX_BYTES,
  type Api,
  type Chunk,
  type RequestInput,
  type ResponseOf,
} from '@millrace/protocol';
import type { Socket } from './wires.ts';

interface Observer {
  sent(frame: Buffer): void;
  answered(api: Api, request: unknown, response: unknown): void;
}

/** The caller's end of a simulated connection. */
export class ClientEnd implements PeerConnection {
  readonly closed: Promise<void>;
  readonly #socket: Socket;
  readonly #observer: Observer;
  readonly #pending: { receive(frame: Buffer): void; reject(error: Error): void }[] = [];

  constructor(socket: Socket, observer: Observer) {
    this.#socket = socket;
    this.#observer = observer;
    socket.onFrame = (frame) => this.#pending.shift()!.receive(frame);
    this.closed = new Promise((resolve) => (socket.onClose = () => (this.#rejectPending(), resolve())));
  }

  send<A extends Api>(api: A, version: number, request: RequestInput<A>): Promise<ResponseOf<A>> {
    return new Promise((resolve, reject) => {
      if (!this.#socket.isOpen) throw new ConnectionError('The connection has closed.');
      const frame = frameOf(encodeRequest(api, version, { correlationId: 0, clientId: 'simulated' }, request));
      const receive = (answer: Buffer): void => {
        const { response } = decodeResponse(api, version, answer);
        this.#observer.answered(api, request, response);
        resolve(response);
      };
      this.#pending.push({ receive, reject });
      this.#socket.send(frame);
      this.#observer.sent(frame);
    });
  }

  close(): Promise<void> {
    this.#socket.close();
    this.#rejectPending();
    return this.closed;
  }

  #rejectPending(): void {
    for (const call of this.#pending.splice(0)) call.reject(new ConnectionError('The connection has closed.'));
  }
}

export function frameOf(chunks: readonly Chunk[]): Buffer {
  const buffers = chunks.map((chunk) => (chunk instanceof FileRegion ? chunk.read() : (chunk as Buffer)));
  return Buffer.concat(buffers).subarray(SIZE_PREFIX_BYTES);
}
