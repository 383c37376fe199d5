import type { Socket } from 'node:net';
import { MalformedMessageError, type Chunk } from '@millrace/protocol';
import type { Clock, Logger } from '@millrace/service';
import type { RequestDispatcher } from '../dispatch/dispatcher.ts';
import type { CallerConnection } from '../dispatch/handler.ts';
import type { MemoryUser, RequestMemory } from './request-memory.ts';
import { RequestReader } from './request-reader.ts';
import { ResponseWriter } from './response-writer.ts';
import { withReadBuffers } from './socket-handle.ts';

export interface ConnectionContext {
  readonly dispatcher: RequestDispatcher;
  readonly memory: RequestMemory;
  readonly maxRequestBytes: number;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly traffic: { receivedBytes: number; sentBytes: number };
}

interface PendingAnswer {
  isReady: boolean;
  chunks: Chunk[] | undefined;
}

const MAX_PIPELINED_REQUESTS = 256;

/** One client's socket. Requests start in the order of their arrival, and answers leave in that order. */
export class ClientConnection implements CallerConnection, MemoryUser {
  readonly listenerName: string;
  readonly host: string;
  /** Set whenever bytes move, and cleared by whoever looks for idle connections. */
  wasActive = true;
  readonly #context: ConnectionContext;
  readonly #socket: Socket;
  readonly #reader: RequestReader;
  readonly #writer: ResponseWriter;
  readonly #closing = new AbortController();
  readonly #pending: PendingAnswer[] = [];
  #arePendingPipelined = false;
  #holdCount = 0;
  #hasStartedFrame = false;
  #isPaused = false;

  constructor(accepted: Socket, listenerName: string, context: ConnectionContext) {
    this.listenerName = listenerName;
    this.host = accepted.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '') ?? '';
    this.#context = context;
    this.#reader = new RequestReader(context.memory, this, context.maxRequestBytes);
    this.#socket = withReadBuffers(accepted, {
      buffer: () => this.#reader.nextBuffer(),
      callback: (size, buffer) => this.#onRead(size, buffer),
    });
    this.#writer = new ResponseWriter(this.#socket, {
      progressed: (size) => {
        this.wasActive = true;
        context.traffic.sentBytes += size;
      },
      drained: () => this.retry(),
      failed: (error) => this.#fail(error),
    });
    // A reset by the client is followed by 'close', and is nothing to report.
    this.#socket.on('error', () => {}).on('close', () => this.#onClose());
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  holdUntil(work: Promise<unknown>): void {
    this.#holdCount++;
    const release = (): void => {
      this.#holdCount--;
      this.retry();
    };
    work.then(release, release);
  }

  /** Goes on with the requests that had to wait. */
  retry(): void {
    if (this.#isPaused) this.#serve();
  }

  close(reason?: string): void {
    if (this.#socket.destroyed) return;
    if (reason) this.#context.logger.info({ client: this.host, reason }, 'Closed a connection');
    this.#socket.destroy();
  }

  #onRead(size: number, buffer: Uint8Array): boolean {
    this.wasActive = true;
    this.#context.traffic.receivedBytes += size;
    this.#reader.received(buffer, size);
    this.#serve();
    return true;
  }

  #serve(): void {
    const reader = this.#reader;
    try {
      for (let frame; !this.#socket.destroyed && (frame = reader.peek());) {
        this.#hasStartedFrame ||= this.#tryToStart(frame);
        // Held work has a copy of the frame. Keeping the frame's memory meanwhile is what bounds those copies.
        if (!this.#hasStartedFrame || this.#holdCount > 0) break;
        this.#hasStartedFrame = false;
        reader.consume(frame);
      }
    } catch (error) {
      this.#fail(error);
    }
    reader.leaveSharedBuffer();

    if (this.#isPaused !== reader.wantsMore || this.#socket.destroyed) return;
    this.#isPaused = !reader.wantsMore;
    if (this.#isPaused) this.#socket.pause();
    else this.#socket.resume();
  }

  #tryToStart(frame: Buffer): boolean {
    const { dispatcher } = this.#context;
    const pendingCount = this.#pending.length;
    const isPipelined = dispatcher.isPipelined(frame);
    const mayOverlap = isPipelined && this.#arePendingPipelined && pendingCount < MAX_PIPELINED_REQUESTS;
    if ((pendingCount > 0 && !mayOverlap) || this.#writer.isCongested) return false;

    const answer: PendingAnswer = { isReady: false, chunks: undefined };
    this.#pending.push(answer);
    this.#arePendingPipelined = isPipelined;
    const response = dispatcher.dispatch(frame, this);
    if (response instanceof Promise) {
      response.then(
        (chunks) => {
          this.#complete(answer, chunks);
          this.retry();
        },
        (error: unknown) => this.#fail(error),
      );
    } else {
      this.#complete(answer, response);
    }
    return true;
  }

  #complete(answer: PendingAnswer, chunks: Chunk[] | undefined): void {
    if (this.#socket.destroyed) return;
    answer.isReady = true;
    answer.chunks = chunks;
    while (this.#pending[0]?.isReady) {
      const ready = this.#pending.shift()!.chunks;
      if (ready) this.#writer.send(ready);
    }
  }

  #fail(error: unknown): void {
    if (error instanceof MalformedMessageError) return this.close(error.message);
    this.#context.logger.error({ error, client: this.host }, 'A request failed, so its connection is closed');
    this.close();
  }

  #onClose(): void {
    this.#reader.close();
    this.#writer.close();
    this.#closing.abort();
  }
}
