import type { Socket } from 'node:net';
import { FileRegion } from '@millrace/log';
import type { Chunk } from '@millrace/protocol';
import { descriptorOf } from './socket-handle.ts';

/** Below it, copying a region in with its neighbours is cheaper than a system call of its own. */
const MIN_SENDFILE_BYTES = 32 << 10;
const COPY_BYTES = 64 << 10;
const GATHER_BYTES = 256 << 10;
const CONGESTED_BYTES = 64 << 10;

/** Where the small chunks of one write are put together. All connections share it. */
let gathered = Buffer.allocUnsafeSlow(GATHER_BYTES);

export interface WriterEvents {
  /** The socket took some bytes. */
  progressed(size: number): void;
  /** The writer is no longer congested. */
  drained(): void;
  failed(error: unknown): void;
}

/** Sends a connection's responses. File regions stay in their files until the socket has room for them. */
export class ResponseWriter {
  readonly #socket: Socket;
  readonly #events: WriterEvents;
  #queue: (Buffer | FileRegion)[] = [];
  #next = 0;
  /** How much of the region at `#next` has gone. */
  #regionSent = 0;
  #queuedBytes = 0;
  #state: 'idle' | 'scheduled' | 'blocked' = 'idle';

  constructor(socket: Socket, events: WriterEvents) {
    this.#socket = socket;
    this.#events = events;
  }

  /** While it is, the connection starts no request, which is what bounds the memory of a client that does not read. */
  get isCongested(): boolean {
    return this.#state === 'blocked' || this.#queuedBytes >= CONGESTED_BYTES;
  }

  send(chunks: readonly Chunk[]): void {
    for (const chunk of chunks as (Buffer | FileRegion)[]) {
      if (chunk instanceof FileRegion) chunk.retain();
      this.#queue.push(chunk);
      this.#queuedBytes += chunk.length;
    }
    if (this.#state !== 'idle') return;
    // Responses that become ready together share a write.
    this.#state = 'scheduled';
    process.nextTick(this.#flush);
  }

  close(): void {
    for (const chunk of this.#queue.slice(this.#next)) if (chunk instanceof FileRegion) chunk.release();
    this.#queue = [];
    this.#next = 0;
  }

  readonly #flush = (): void => {
    if (this.#socket.destroyed) return;
    const wasCongested = this.isCongested;
    const queuedBytes = this.#queuedBytes;
    try {
      while (this.#next < this.#queue.length && this.#socket.writableLength === 0 && this.#socket.writable)
        this.#writeSome();
    } catch (error) {
      return this.#events.failed(error);
    }
    this.#events.progressed(queuedBytes - this.#queuedBytes);
    if (this.#next === this.#queue.length) this.#queue.length = this.#next = 0;
    this.#state = this.#socket.writableLength > 0 || this.#queue.length > 0 ? 'blocked' : 'idle';
    if (wasCongested && !this.isCongested) this.#events.drained();
  };

  readonly #onWritten = (): void => {
    if (this.#state === 'blocked' && this.#socket.writableLength === 0) this.#flush();
  };

  #writeSome(): void {
    const first = this.#queue[this.#next]!;
    if (isLargeRegion(first)) return this.#sendRegion(first);

    const isAlone = this.#next === this.#queue.length - 1;
    if (!(first instanceof FileRegion) && (isAlone || first.length > GATHER_BYTES)) {
      this.#finish(first);
      return void this.#socket.write(first, this.#onWritten);
    }

    let size = 0;
    for (
      let chunk;
      (chunk = this.#queue[this.#next]) && !isLargeRegion(chunk) && size + chunk.length <= GATHER_BYTES;
    ) {
      if (chunk instanceof FileRegion) chunk.read(gathered.subarray(size, size + chunk.length));
      else gathered.set(chunk, size);
      size += chunk.length;
      this.#finish(chunk);
    }
    this.#writeGathered(size);
  }

  #writeGathered(size: number): void {
    this.#socket.write(gathered.subarray(0, size), this.#onWritten);
    // A socket that could not take all of it keeps the buffer.
    if (this.#socket.writableLength > 0) gathered = Buffer.allocUnsafeSlow(GATHER_BYTES);
  }

  #sendRegion(region: FileRegion): void {
    let sent = region.sendTo(descriptorOf(this.#socket), this.#regionSent);
    if (sent === 0) {
      // The callback of an ordinary write is how Node says that a full socket has room again.
      sent = Math.min(COPY_BYTES, region.length - this.#regionSent);
      this.#socket.write(region.read(Buffer.allocUnsafe(sent), this.#regionSent), this.#onWritten);
    }
    this.#regionSent += sent;
    if (this.#regionSent === region.length) this.#finish(region);
  }

  #finish(chunk: Buffer | FileRegion): void {
    if (chunk instanceof FileRegion) chunk.release();
    this.#queuedBytes -= chunk.length;
    this.#regionSent = 0;
    this.#next++;
  }
}

function isLargeRegion(chunk: Buffer | FileRegion): chunk is FileRegion {
  return chunk.length >= MIN_SENDFILE_BYTES && chunk instanceof FileRegion;
}
