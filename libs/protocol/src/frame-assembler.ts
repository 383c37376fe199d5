import { MalformedMessageError } from './errors.ts';
import { SIZE_PREFIX_BYTES } from './frames.ts';

/** Cuts a byte stream into frames, in linear time. Frames may be views of the pushed chunks, so never reuse those. */
export class FrameAssembler {
  readonly #maxFrameBytes: number;
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  /** Known once the size prefix of the next frame has been taken. */
  #frameBytes: number | undefined;

  constructor(maxFrameBytes: number) {
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** Calls `onFrame` with each frame that the chunk completes, without its size prefix. */
  push(chunk: Buffer, onFrame: (frame: Buffer) => void): void {
    if (this.#bufferedBytes === 0) this.#chunks = [chunk];
    else this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;

    while (this.#bufferedBytes >= (this.#frameBytes ?? SIZE_PREFIX_BYTES)) {
      if (this.#frameBytes === undefined) {
        this.#frameBytes = checkFrameSize(this.#take(SIZE_PREFIX_BYTES).readInt32BE(), this.#maxFrameBytes);
      } else {
        const frame = this.#take(this.#frameBytes);
        this.#frameBytes = undefined;
        onFrame(frame);
      }
    }
  }

  /** Bytes are taken as soon as they are complete, so only the newest chunk can hold more than `size` needs. */
  #take(size: number): Buffer {
    const newest = this.#chunks.at(-1)!;
    const taken = this.#chunks.length === 1 ? newest.subarray(0, size) : Buffer.concat(this.#chunks, size);
    this.#bufferedBytes -= size;
    this.#chunks = [newest.subarray(newest.length - this.#bufferedBytes)];
    return taken;
  }
}

export function checkFrameSize(size: number, maxFrameBytes: number): number {
  if (size >= 0 && size <= maxFrameBytes) return size;
  throw new MalformedMessageError(`Malformed frame: its size, ${size}, is outside 0 to ${maxFrameBytes}`);
}
