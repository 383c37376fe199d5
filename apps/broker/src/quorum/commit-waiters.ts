import type { Entry } from '@millrace/raft';

interface Waiter {
  readonly epoch: number;
  readonly endOffset: number;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

/** Those who wait for entries that this node appended as the leader, in the order of the log. */
export class CommitWaiters {
  readonly #waiters: Waiter[] = [];

  add({ epoch, endOffset }: Pick<Waiter, 'epoch' | 'endOffset'>): Promise<void> {
    return new Promise((resolve, reject) => this.#waiters.push({ epoch, endOffset, resolve, reject }));
  }

  /** Another leader's entry at the same offset releases nobody. */
  applied({ offset, epoch }: Entry): void {
    while (this.#waiters[0]?.endOffset === offset + 1 && this.#waiters[0].epoch === epoch) {
      this.#waiters.shift()!.resolve();
    }
  }

  rejectAll(error: Error): void {
    for (const { reject } of this.#waiters.splice(0)) reject(error);
  }
}
