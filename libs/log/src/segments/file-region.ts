import { DamagedLogError } from '../errors.ts';
import type { Segment } from './segment.ts';

/** Whole batches in a segment file. It is valid until the event loop turns, or for as long as it is retained. */
export class FileRegion {
  readonly length: number;
  readonly #segment: Segment;
  readonly #position: number;

  constructor(segment: Segment, position: number, length: number) {
    this.#segment = segment;
    this.#position = position;
    this.length = length;
  }

  retain(): void {
    this.#segment.readerCount++;
  }

  release(): void {
    this.#segment.readerCount--;
  }

  /** Fills the target with the bytes from `start` on. */
  read(target: Buffer = Buffer.allocUnsafe(this.length), start = 0): Buffer {
    const { file } = this.#segment;
    if (file.handle.read(target, this.#position + start) < target.length) {
      throw new DamagedLogError(file.path, `it ends before byte ${this.#position + start + target.length}`);
    }
    return target;
  }

  /** Sends what the socket takes of the bytes from `start` on, without copying, and returns how many that was. */
  sendTo(socketDescriptor: number, start: number): number {
    return this.#segment.file.handle.sendTo(socketDescriptor, this.#position + start, this.length - start);
  }
}
