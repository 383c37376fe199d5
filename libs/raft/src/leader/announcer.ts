import type { Replica } from '../replica.ts';
import type { SeatedVoter } from '../voters.ts';
import type { ProgressTable } from './progress.ts';

/** Sends BeginEpoch to voters that are not fetching. */
export class Announcer {
  readonly #replica: Replica;
  readonly #progress: ProgressTable;
  /** By voter id; Infinity while a request is out. */
  readonly #notBeforeMs = new Map<number, number>();

  constructor(replica: Replica, progress: ProgressTable) {
    this.#replica = replica;
    this.#progress = progress;
  }

  flush(): void {
    const replica = this.#replica;
    for (const voter of replica.otherVoters) {
      if (replica.nowMs < this.#dueAtMs(voter)) continue;
      const { id, directoryId, address } = voter;
      const { fetchMaxWaitMs, requestTimeoutMs } = replica.tuning;
      this.#notBeforeMs.set(id, Infinity);
      replica.outbox.request(address, { kind: 'begin-epoch', voter: { id, directoryId } }, requestTimeoutMs, () => {
        this.#notBeforeMs.set(id, replica.nowMs + fetchMaxWaitMs);
      });
    }
  }

  nextDeadlineMs(): number {
    return Math.min(...this.#replica.otherVoters.map((voter) => this.#dueAtMs(voter)));
  }

  #dueAtMs(voter: SeatedVoter): number {
    const overdueAtMs = this.#progress.lastFetchMsOf(voter) + 2 * this.#replica.tuning.fetchMaxWaitMs;
    return Math.max(overdueAtMs, this.#notBeforeMs.get(voter.id) ?? -Infinity);
  }
}
