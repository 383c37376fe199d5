import { ErrorCode } from '@millrace/protocol';

/** Answers a request with an error, and deletes it from those that wait. */
type Abandon = (errorCode: ErrorCode) => void;

/** The requests that a shard has yet to answer. */
export class WaitingRequests {
  readonly #all = new Set<Abandon>();
  /** All have the same timeout, so the earliest deadline comes first. */
  readonly #deadlinesMs = new Map<Abandon, number>();

  add(request: Abandon, deadlineMs: number): void {
    this.#all.add(request);
    if (deadlineMs < Infinity) this.#deadlinesMs.set(request, deadlineMs);
  }

  delete(request: Abandon): void {
    this.#all.delete(request);
    this.#deadlinesMs.delete(request);
  }

  abandonAll(errorCode: ErrorCode): void {
    for (const abandon of this.#all) abandon(errorCode);
  }

  /** Returns the next deadline, or Infinity. */
  abandonOverdue(nowMs: number): number {
    for (const [abandon, deadlineMs] of this.#deadlinesMs) {
      if (deadlineMs > nowMs) return deadlineMs;
      abandon(ErrorCode.CoordinatorNotAvailable);
    }
    return Infinity;
  }
}
