import type { Clock } from '@millrace/service';

/** Every read lands here, and is dealt with or copied before the next, so an idle connection holds no buffer. */
const SHARED_BYTES = 128 << 10;
const MIN_POOLED_BYTES = 16 << 10;
const MAX_POOLED_BYTES = 2 << 20;
const MAX_SPARE_BYTES = 8 << 20;
/** How long a client may take over one request while others wait for its memory. */
const PATIENCE_MS = 10_000;
const EVICTION_CHECK_MS = 1000;
const POISON = 0xdb;

export interface MemoryUser {
  /** A claim that was refused may now succeed. */
  retry(): void;
  close(reason: string): void;
}

export interface RequestMemoryOptions {
  readonly maxBytes: number;
  readonly clock: Clock;
  /** Overwrites buffers when their use ends, so that tests catch code that keeps a view of one. */
  readonly poisons: boolean;
}

/** The one bounded pool of read buffers. */
export class RequestMemory {
  readonly shared = Buffer.allocUnsafeSlow(SHARED_BYTES);
  readonly #options: RequestMemoryOptions;
  readonly #claims = new Map<MemoryUser, { buffer: Buffer; sinceMs: number }>();
  /** In the order of arrival, so that no stream of later requests keeps one waiting for good. */
  readonly #waiting = new Set<MemoryUser>();
  readonly #spares = new Map<number, Buffer[]>();
  #claimedBytes = 0;
  /** The part that the limit applies to. The rest is at most one small buffer for each connection. */
  #largeBytes = 0;
  #spareBytes = 0;
  #cancelEviction: (() => void) | undefined;

  constructor(options: RequestMemoryOptions) {
    this.#options = options;
  }

  get claimedBytes(): number {
    return this.#claimedBytes;
  }

  /** A buffer of at least `size` for a request that takes several reads, or undefined if the user must wait. */
  claim(user: MemoryUser, size: number): Buffer | undefined {
    const { clock } = this.#options;
    // Small requests never wait, so heartbeats get through whatever the producers do.
    if (size > SHARED_BYTES && !this.#admits(user, size)) {
      this.#waiting.add(user);
      this.#cancelEviction ??= clock.after(EVICTION_CHECK_MS, () => this.#evictSlowUsers());
      return undefined;
    }
    this.#waiting.delete(user);
    const capacity = size > MAX_POOLED_BYTES ? size : Math.max(2 ** Math.ceil(Math.log2(size)), MIN_POOLED_BYTES);
    const spare = this.#spares.get(capacity)?.pop();
    if (spare) this.#spareBytes -= capacity;
    const buffer = spare ?? Buffer.allocUnsafeSlow(capacity);
    this.#claims.set(user, { buffer, sinceMs: clock.monotonicMs() });
    this.#claimedBytes += capacity;
    if (capacity > SHARED_BYTES) this.#largeBytes += capacity;
    return buffer;
  }

  /** Gives back the user's buffer, or its place in the queue. */
  release(user: MemoryUser): void {
    this.#waiting.delete(user);
    if (this.#waiting.size > 0) this.#options.clock.soon(() => this.#wakeWaiting());
    const buffer = this.#claims.get(user)?.buffer;
    if (!buffer) return;
    this.#claims.delete(user);
    this.#claimedBytes -= buffer.length;
    if (buffer.length > SHARED_BYTES) this.#largeBytes -= buffer.length;
    this.#keepAsSpare(buffer);
  }

  poison(buffer: Buffer, size: number): void {
    if (this.#options.poisons) buffer.fill(POISON, 0, size);
  }

  close(): void {
    this.#cancelEviction?.();
  }

  #admits(user: MemoryUser, size: number): boolean {
    const [next = user] = this.#waiting;
    return next === user && (this.#largeBytes === 0 || this.#largeBytes + size <= this.#options.maxBytes);
  }

  #keepAsSpare(buffer: Buffer): void {
    const capacity = buffer.length;
    if (capacity > MAX_POOLED_BYTES || this.#spareBytes + capacity > MAX_SPARE_BYTES) return;
    const spares = this.#spares.get(capacity) ?? [];
    this.#spares.set(capacity, spares);
    spares.push(buffer);
    this.#spareBytes += capacity;
  }

  #wakeWaiting(): void {
    for (const user of this.#waiting) {
      user.retry();
      if (this.#waiting.has(user)) return;
    }
  }

  #evictSlowUsers(): void {
    this.#cancelEviction = undefined;
    if (this.#waiting.size === 0) return;
    const dueMs = this.#options.clock.monotonicMs() - PATIENCE_MS;
    for (const [user, { buffer, sinceMs }] of this.#claims) {
      if (buffer.length > SHARED_BYTES && sinceMs <= dueMs)
        user.close('its unfinished request holds memory that others wait for');
    }
    this.#wakeWaiting();
  }
}
