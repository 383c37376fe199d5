interface OffsetRange {
  readonly baseOffset: number;
  readonly nextOffset: number;
}

interface Waiter {
  readonly offset: number;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

/**
 * Decides how much of a log is safe, as far as this disk goes.
 *
 * Invariant: every offset below `safeOffset` is written, is on disk if its append asked for that, and is otherwise
 * covered by a reservation on disk, so that no power loss can hand it out again. It never falls.
 */
export class SafeOffsetTracker {
  #safeOffset: number;
  #writtenOffset: number;
  #durableOffset: number;
  #reservedOffset = 0;
  /** Writes that must be on disk before anyone sees them, oldest first. */
  readonly #heldBack: OffsetRange[] = [];
  /** Writes that are safe in the journal, behind earlier ones that still wait for a sync of their segment. */
  readonly #journaledAhead: OffsetRange[] = [];
  #waiters: Waiter[] = [];
  readonly #onSafe: () => void;

  constructor(durableOffset: number, onSafe: () => void) {
    this.#onSafe = onSafe;
    this.#safeOffset = this.#writtenOffset = this.#durableOffset = durableOffset;
  }

  get safeOffset(): number {
    return this.#safeOffset;
  }

  get durableOffset(): number {
    return this.#durableOffset;
  }

  get reservedOffset(): number {
    return this.#reservedOffset;
  }

  whenSafe(offset: number): Promise<void> {
    if (offset <= this.#safeOffset) return Promise.resolve();
    return new Promise((resolve, reject) => this.#waiters.push({ offset, resolve, reject }));
  }

  written(range: OffsetRange, mustBeDurable: boolean): void {
    this.#writtenOffset = range.nextOffset;
    if (mustBeDurable) this.#heldBack.push(range);
    else this.#advance();
  }

  journaled(range: OffsetRange): void {
    this.#journaledAhead.push(range);
    this.#advance();
  }

  synced(offset: number): void {
    this.#durableOffset = Math.max(this.#durableOffset, offset);
    this.#advance();
  }

  reserved(offset: number): void {
    this.#reservedOffset = offset;
    this.#advance();
  }

  /** Fails those who wait for appends that never reached the file. */
  rejectUnwritten(error: Error): void {
    this.#settleWaiters((waiter) => waiter.offset > this.#writtenOffset, error);
  }

  rejectAll(error: Error): void {
    this.#settleWaiters(() => true, error);
  }

  #advance(): void {
    const [journaled, heldBack] = [this.#journaledAhead, this.#heldBack];
    while (journaled.length > 0 && journaled[0]!.baseOffset <= this.#durableOffset) {
      this.#durableOffset = Math.max(this.#durableOffset, journaled.shift()!.nextOffset);
    }
    while (heldBack.length > 0 && heldBack[0]!.nextOffset <= this.#durableOffset) heldBack.shift();

    const coveredOffset = Math.max(this.#durableOffset, this.#reservedOffset);
    const offset = Math.min(heldBack[0]?.baseOffset ?? this.#writtenOffset, coveredOffset);
    // A reservation may end inside a batch, and a reader must never be promised part of one.
    const isBatchBoundary = offset !== this.#reservedOffset;
    const safeOffset = isBatchBoundary ? offset : this.#durableOffset;
    if (safeOffset <= this.#safeOffset) return;

    this.#safeOffset = safeOffset;
    this.#settleWaiters((waiter) => waiter.offset <= safeOffset);
    this.#onSafe();
  }

  #settleWaiters(isSettled: (waiter: Waiter) => boolean, error?: Error): void {
    const waiters = this.#waiters;
    this.#waiters = [];
    for (const waiter of waiters) {
      if (!isSettled(waiter)) this.#waiters.push(waiter);
      else if (error) waiter.reject(error);
      else waiter.resolve();
    }
  }
}
