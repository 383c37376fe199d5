import { checkFrameSize } from './frame-assembler.ts';
import { SIZE_PREFIX_BYTES } from './frames.ts';

const INITIAL_BYTES = 4096;

/** Cuts frames out of one buffer that a socket reads straight into. A frame is valid only until the next read. */
export class FrameBuffer {
  readonly #maxFrameBytes: number;
  #buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  #filledBytes = 0;

  constructor(maxFrameBytes: number) {
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** Where the next read goes. Never empty. */
  get space(): Buffer {
    return this.#filledBytes === 0 ? this.#buffer : this.#buffer.subarray(this.#filledBytes);
  }

  /** Calls `onFrame` with each frame that the read completes, without its size prefix. */
  received(byteCount: number, onFrame: (frame: Buffer) => void): void {
    const buffer = this.#buffer;
    const end = this.#filledBytes + byteCount;
    let start = 0;
    while (start + SIZE_PREFIX_BYTES <= end) {
      const size = SIZE_PREFIX_BYTES + checkFrameSize(buffer.readInt32BE(start), this.#maxFrameBytes);
      if (size > buffer.length) this.#buffer = Buffer.allocUnsafeSlow(Math.max(size, 2 * buffer.length));
      if (start + size > end) break;
      onFrame(buffer.subarray(start + SIZE_PREFIX_BYTES, start + size));
      start += size;
    }
    if (start > 0 || this.#buffer !== buffer) buffer.copy(this.#buffer, 0, start, end);
    this.#filledBytes = end - start;
  }
}
