import { once } from 'node:events';
import { connect, type OnReadOpts, type Socket } from 'node:net';
import { inMemory } from './codec/writer.ts';
import { ConnectionError, MalformedMessageError } from './errors.ts';
import { FrameAssembler } from './frame-assembler.ts';
import { FrameBuffer } from './frame-buffer.ts';
import { decodeResponse, encodeRequest } from './frames.ts';
import type { Api, RequestInput, ResponseOf } from './schema/define-api.ts';

export interface ConnectionOptions {
  readonly host: string;
  readonly port: number;
  readonly clientId: string | null;
  /** A larger response ends the connection. 100 MiB unless set. */
  readonly maxFrameBytes?: number;
  /** Spares an allocation and a copy of each response, whose bytes then last only until the next one arrives. */
  readonly reusesMemory?: boolean;
  /** Gives up connecting. */
  readonly signal?: AbortSignal;
}

const DEFAULT_MAX_FRAME_BYTES = 100 * 1024 * 1024;

interface PendingCall {
  readonly api: Api;
  readonly version: number;
  readonly correlationId: number;
  resolve(response: unknown): void;
  reject(error: ConnectionError): void;
}

/**
 * A client's connection to one broker. Requests are pipelined and answered in order. Any failure, a malformed
 * response included, ends the connection and rejects pending and later calls with one ConnectionError.
 */
export class Connection {
  /** Resolves once the socket has closed, for whatever reason. */
  readonly closed: Promise<void>;
  readonly #socket: Socket;
  readonly #options: ConnectionOptions;
  readonly #pending: PendingCall[] = [];
  #correlationId = 0;
  #failure: ConnectionError | undefined;

  static async open(options: ConnectionOptions): Promise<Connection> {
    const connection = new Connection(options);
    await once(connection.#socket, 'connect', { signal: options.signal }).catch((cause: Error) => {
      throw connection.#fail(cause);
    });
    return connection;
  }

  private constructor(options: ConnectionOptions) {
    const { host, port, reusesMemory, maxFrameBytes = DEFAULT_MAX_FRAME_BYTES } = options;
    const onread = reusesMemory ? this.#readInto(new FrameBuffer(maxFrameBytes)) : undefined;
    const socket = (this.#socket = connect({ host, port, noDelay: true, onread }));
    this.#options = options;
    this.closed = new Promise((resolve) => socket.once('close', () => resolve()));

    if (!reusesMemory) {
      const frames = new FrameAssembler(maxFrameBytes);
      socket.on('data', (chunk) => this.#guard(() => frames.push(chunk, this.#receive)));
    }
    socket.on('error', (error) => this.#fail(error));
    socket.on('end', () => this.#fail(new Error('closed by the broker')));
  }

  send<A extends Api>(api: A, version: number, request: RequestInput<A>): Promise<ResponseOf<A>> {
    return new Promise((resolve, reject) => {
      const correlationId = this.#write(api, version, request);
      this.#pending.push({ api, version, correlationId, resolve, reject });
    });
  }

  /** For a request that gets no answer: Produce with acks=0. Resolves once the kernel has taken its bytes. */
  sendOneWay<A extends Api>(api: A, version: number, request: RequestInput<A>): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#write(api, version, request, (error) => {
        // Node reports a write that was cut short by destroy() as a success.
        if (error || this.#failure) reject(error ? this.#fail(error) : this.#failure);
        else resolve();
      });
    });
  }

  /** Closes at once, without waiting for pending answers. */
  close(): Promise<void> {
    this.#fail(new Error('closed by this client'));
    return this.closed;
  }

  /** Returns the correlation id that the request was given. */
  #write<A extends Api>(
    api: A,
    version: number,
    request: RequestInput<A>,
    onWritten?: (error?: Error | null) => void,
  ): number {
    if (this.#failure) throw this.#failure;
    const correlationId = (this.#correlationId = (this.#correlationId + 1) & 0x7fff_ffff);
    const chunks = inMemory(encodeRequest(api, version, { correlationId, clientId: this.#options.clientId }, request));

    this.#socket.cork();
    chunks.forEach((chunk, index) => this.#socket.write(chunk, index === chunks.length - 1 ? onWritten : undefined));
    this.#socket.uncork();
    return correlationId;
  }

  #readInto(frames: FrameBuffer): OnReadOpts {
    return {
      buffer: () => frames.space,
      callback: (byteCount) => {
        this.#guard(() => frames.received(byteCount, this.#receive));
        return true;
      },
    };
  }

  #guard(read: () => void): void {
    try {
      read();
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  readonly #receive = (frame: Buffer): void => {
    const call = this.#pending[0];
    if (!call) throw new MalformedMessageError('A response came although no request awaits one');

    const { correlationId, response } = decodeResponse(call.api, call.version, frame);
    if (correlationId !== call.correlationId) {
      throw new MalformedMessageError(`A response has correlation id ${correlationId}, not ${call.correlationId}`);
    }
    this.#pending.shift();
    call.resolve(response);
  };

  #fail(cause: Error): ConnectionError {
    this.#failure ??= connectionError(this.#options, cause);
    this.#socket.destroy();
    for (const call of this.#pending.splice(0)) call.reject(this.#failure);
    return this.#failure;
  }
}

function connectionError({ host, port }: ConnectionOptions, cause: NodeJS.ErrnoException): ConnectionError {
  // When every address of a host refuses, the error has a code but no message.
  return new ConnectionError(`Connection to ${host}:${port}: ${cause.message || cause.code}`, { cause });
}
