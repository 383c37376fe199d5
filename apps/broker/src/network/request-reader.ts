import { MalformedMessageError, SIZE_PREFIX_BYTES } from '@millrace/protocol';
import type { MemoryUser, RequestMemory } from './request-memory.ts';

const NOTHING = Buffer.alloc(0);
/** The API key, its version and the correlation id. */
const MIN_REQUEST_BYTES = 8;

/** A request that takes more than one read. The socket reads the rest of it straight into its buffer. */
interface LongFrame {
  readonly bytes: Buffer;
  filled: number;
}

/** Cuts one connection's bytes into frames, copying only those that cannot be handled where they were read. */
export class RequestReader {
  readonly #memory: RequestMemory;
  readonly #user: MemoryUser;
  readonly #maxFrameBytes: number;
  #unread: Buffer = NOTHING;
  #start = 0;
  #end = 0;
  #long: LongFrame | undefined;

  constructor(memory: RequestMemory, user: MemoryUser, maxFrameBytes: number) {
    this.#memory = memory;
    this.#user = user;
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** False while bytes that have arrived wait for their turn, or for memory. */
  get wantsMore(): boolean {
    return this.#long ? this.#long.filled < this.#long.bytes.length : this.#end - this.#start < SIZE_PREFIX_BYTES;
  }

  /** Where the next read goes. */
  nextBuffer(): Buffer {
    return this.#long && this.wantsMore ? this.#long.bytes.subarray(this.#long.filled) : this.#memory.shared;
  }

  received(buffer: Uint8Array, size: number): void {
    const { shared } = this.#memory;
    if (buffer !== shared) {
      this.#long!.filled += size;
    } else if (this.#start === this.#end) {
      this.#setUnread(shared, size);
    } else {
      const joined = Buffer.concat([this.#unread.subarray(this.#start, this.#end), shared.subarray(0, size)]);
      this.#setUnread(joined, joined.length);
    }
  }

  /** The next frame without its size, if all of it is here. It is valid until `consume` or `leaveSharedBuffer`. */
  peek(): Buffer | undefined {
    if (this.#long) return this.#fill(this.#long);
    if (this.#end - this.#start < SIZE_PREFIX_BYTES) return undefined;

    const size = this.#unread.readInt32BE(this.#start);
    if (size < MIN_REQUEST_BYTES || size > this.#maxFrameBytes) {
      const limits = `${MIN_REQUEST_BYTES} to ${this.#maxFrameBytes} (socket.request.max.bytes)`;
      throw new MalformedMessageError(`A request of ${size} bytes is outside ${limits}.`);
    }
    const bodyStart = this.#start + SIZE_PREFIX_BYTES;
    if (bodyStart + size <= this.#end) return this.#unread.subarray(bodyStart, bodyStart + size);

    const buffer = this.#memory.claim(this.#user, size);
    if (!buffer) return undefined;
    this.#start = bodyStart;
    return this.#fill((this.#long = { bytes: buffer.subarray(0, size), filled: 0 }));
  }

  consume(frame: Buffer): void {
    this.#memory.poison(frame, frame.length);
    if (this.#long) this.#endLongFrame();
    else this.#start += SIZE_PREFIX_BYTES + frame.length;
  }

  leaveSharedBuffer(): void {
    const { shared } = this.#memory;
    if (this.#start === this.#end) return this.#setUnread(NOTHING, 0);
    if (this.#unread !== shared) return;
    const end = this.#end;
    this.#setUnread(Buffer.from(shared.subarray(this.#start, end)), end - this.#start);
    this.#memory.poison(shared, end);
  }

  /** Call it only when the socket reads no more. */
  close(): void {
    this.#setUnread(NOTHING, 0);
    this.#endLongFrame();
  }

  #fill(long: LongFrame): Buffer | undefined {
    if (this.#start < this.#end) {
      const copied = this.#unread.copy(long.bytes, long.filled, this.#start, this.#end);
      this.#start += copied;
      long.filled += copied;
    }
    return long.filled === long.bytes.length ? long.bytes : undefined;
  }

  #endLongFrame(): void {
    this.#long = undefined;
    this.#memory.release(this.#user);
  }

  #setUnread(bytes: Buffer, end: number): void {
    this.#unread = bytes;
    this.#start = 0;
    this.#end = end;
  }
}
