/** A buffer up to this size is kept for the next batch. It holds the largest LZ4 block, coded and decoded. */
const MAX_REUSED_BYTES = 9 * 1024 * 1024;

let reused: Buffer = Buffer.alloc(0);

/** Collects what a codec decompresses in memory that the next `Output` overwrites, so that it leaves no garbage. */
export class Output {
  readonly #maxBytes: number;
  #memory = reused;
  size = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get bytes(): Buffer {
    return this.#memory.subarray(0, this.size);
  }

  append(bytes: Buffer): void {
    // Most batches are one block, which then needs no copy.
    if (this.size === 0) this.#memory = bytes;
    else if (bytes.length > 0) this.memoryUpTo(this.size + bytes.length).set(bytes, this.size);
    this.size += bytes.length;
  }

  /** Memory of at least `end` bytes that starts with the output so far. */
  memoryUpTo(end: number): Buffer {
    if (end <= this.#memory.length) return this.#memory;
    const larger =
      end <= reused.length ? reused : Buffer.allocUnsafeSlow(Math.max(end, Math.min(2 * this.size, this.#maxBytes)));
    larger.set(this.bytes);
    if (larger.length <= MAX_REUSED_BYTES) reused = larger;
    return (this.#memory = larger);
  }
}
