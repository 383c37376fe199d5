import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { encodeRequest, FrameBuffer, type Api, type RequestInput } from '@millrace/protocol';
import type { Address } from '../target.ts';

const SILENCE_LIMIT_MS = 60_000;

/**
 * A connection for requests that are already encoded. It reads straight into one reused buffer, so that the load
 * takes little CPU from the broker; a response is valid only during its callback.
 */
export class Wire {
  readonly #socket: Socket;
  readonly #frames = new FrameBuffer(Infinity);
  #onResponse: (frame: Buffer) => void = () => {};

  static async open(address: Address): Promise<Wire> {
    const wire = new Wire(address);
    await once(wire.#socket, 'connect');
    return wire;
  }

  private constructor(address: Address) {
    const onread = {
      buffer: () => this.#frames.space,
      callback: (byteCount: number) => this.#receive(byteCount),
    };
    this.#socket = connect({ ...address, noDelay: true, timeout: SILENCE_LIMIT_MS, onread })
      .on('timeout', () => this.#socket.destroy(new Error(`No answer came for ${SILENCE_LIMIT_MS} ms.`)))
      .on('end', () => this.#socket.destroy(new Error('The server closed the connection.')));
  }

  send(frame: Buffer): void {
    this.#socket.write(frame);
  }

  /** Hands over responses until `onResponse` returns true. Rejects if it throws or the connection fails. */
  receiveUntil(onResponse: (frame: Buffer) => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#socket.removeAllListeners('error').on('error', reject);
      this.#onResponse = (frame) => {
        if (onResponse(frame)) resolve();
      };
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(byteCount: number): boolean {
    this.#socket.cork();
    try {
      this.#frames.received(byteCount, this.#onResponse);
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
    this.#socket.uncork();
    return true;
  }
}

export function frameOf<A extends Api>(api: A, version: number, request: RequestInput<A>): Buffer {
  return Buffer.concat(encodeRequest(api, version, { correlationId: 0, clientId: 'bench' }, request) as Buffer[]);
}
