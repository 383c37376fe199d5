import type { Snapshot } from '../log/durable-state.ts';
import type { Replica } from '../replica.ts';
import { isVoter, type ReplicaKey } from '../voters.ts';

const OBSERVER_MEMORY_MS = 300_000;

/** What the leader has learnt in its own epoch about one replica. Times are -Infinity for "never". */
export interface Progress {
  readonly key: ReplicaKey;
  /** So much of the leader's log is durable there. */
  endOffset: number;
  lastFetchMs: number;
  lastCaughtUpMs: number;
  /** Where the leader's log ended at the last fetch that matched it, and when that was. */
  target: { readonly endOffset: number; readonly atMs: number } | null;
  /** Kept while it is being fetched, so that a download can finish although the leader compacts again. */
  snapshot: Snapshot | null;
}

export class ProgressTable {
  readonly #replica: Replica;
  readonly #byKey = new Map<string, Progress>();

  constructor(replica: Replica) {
    this.#replica = replica;
  }

  find(key: ReplicaKey): Progress | undefined {
    return this.#byKey.get(nameOf(key));
  }

  endOffsetOf(key: ReplicaKey): number {
    return this.find(key)?.endOffset ?? 0;
  }

  lastFetchMsOf(key: ReplicaKey): number {
    return this.find(key)?.lastFetchMs ?? -Infinity;
  }

  recentObservers(): Progress[] {
    return [...this.#byKey.values()].filter(
      (progress) => !isVoter(this.#replica.log.voters, progress.key) && !this.#isOld(progress),
    );
  }

  /** It lately held all that the leader did, and knows the present voters. */
  isCaughtUp(key: ReplicaKey): boolean {
    const { log, nowMs, tuning } = this.#replica;
    const progress = this.find(key);
    if (!progress) return false;
    return nowMs - progress.lastCaughtUpMs < tuning.fetchTimeoutMs && progress.endOffset >= log.votersEndOffset;
  }

  recordContact(key: ReplicaKey): Progress {
    const progress = this.find(key) ?? this.#add(key);
    progress.lastFetchMs = this.#replica.nowMs;
    return progress;
  }

  recordMatch(progress: Progress, endOffset: number): void {
    const { log, nowMs } = this.#replica;
    // Under steady writes a replica is never level with the leader; it is enough to reach where the leader just was.
    if (endOffset >= log.endOffset) progress.lastCaughtUpMs = nowMs;
    else if (progress.target && endOffset >= progress.target.endOffset) progress.lastCaughtUpMs = progress.target.atMs;
    progress.target = { endOffset: log.endOffset, atMs: nowMs };
    progress.endOffset = Math.max(progress.endOffset, endOffset);
    if (endOffset >= (progress.snapshot?.endOffset ?? 0)) progress.snapshot = null;
  }

  #add(key: ReplicaKey): Progress {
    for (const [name, old] of this.#byKey) {
      if (this.#isOld(old) && !isVoter(this.#replica.log.voters, old.key)) this.#byKey.delete(name);
    }
    const never = -Infinity;
    const progress = { key, endOffset: 0, lastFetchMs: never, lastCaughtUpMs: never, target: null, snapshot: null };
    this.#byKey.set(nameOf(key), progress);
    return progress;
  }

  #isOld(progress: Progress): boolean {
    return this.#replica.nowMs - progress.lastFetchMs > OBSERVER_MEMORY_MS;
  }
}

function nameOf({ id, directoryId }: ReplicaKey): string {
  return `${id}/${directoryId}`;
}
