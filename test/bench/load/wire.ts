import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { encodeRequest, SIZE_PREFIX_BYTES, type Api, type RequestInput } from '@millrace/protocol';
import type { Address } from '../target.ts';

const SILENCE_LIMIT_MS = 60_000;

/**
 * A connection for requests that are already encoded. It reads straight into one reused buffer, so that the load
 * takes little CPU from the broker; a response is valid only during its callback.
 */
export class Wire {
  readonly #socket: Socket;
  #buffer = Buffer.allocUnsafeSlow(4096);
  #filledBytes = 0;
  #onResponse: (frame: Buffer) => void = () => {};

  static async open(address: Address): Promise<Wire> {
    const wire = new Wire(address);
    await once(wire.#socket, 'connect');
    return wire;
  }

  private constructor(address: Address) {
    const onread = {
      buffer: () => this.#buffer.subarray(this.#filledBytes),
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
    this.#filledBytes += byteCount;
    this.#socket.cork();
    try {
      this.#takeFrames();
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
    this.#socket.uncork();
    return true;
  }

  #takeFrames(): void {
    const buffer = this.#buffer;
    let start = 0;
    while (start + SIZE_PREFIX_BYTES <= this.#filledBytes) {
      const frameBytes = SIZE_PREFIX_BYTES + buffer.readInt32BE(start);
      if (frameBytes > buffer.length) this.#buffer = Buffer.allocUnsafeSlow(2 * frameBytes);
      if (start + frameBytes > this.#filledBytes) break;
      this.#onResponse(buffer.subarray(start + SIZE_PREFIX_BYTES, start + frameBytes));
      start += frameBytes;
    }
    if (start > 0 || this.#buffer !== buffer) buffer.copy(this.#buffer, 0, start, this.#filledBytes);
    this.#filledBytes -= start;
  }
}

export function frameOf<A extends Api>(api: A, version: number, request: RequestInput<A>): Buffer {
  return Buffer.concat(encodeRequest(api, version, { correlationId: 0, clientId: 'bench' }, request) as Buffer[]);
}
