import type { Endpoint } from './voters.ts';

export interface RaftOptions {
  readonly id: number;
  /** Random, made when the data directory is, and durable in it before the node starts. */
  readonly directoryId: string;
  /** Where others reach this node when it leads. */
  readonly address: string;
  /** Who forms the quorum; the same on all of them. Once it has formed, only a list of addresses to try. */
  readonly initialVoters: readonly Endpoint[];
  readonly bootstrapAddresses?: readonly string[];
  /** If configured, the only cluster that this node founds or joins. */
  readonly clusterId?: string;
  /** A fresh random id, used if this node founds the cluster and none is configured. */
  readonly proposedClusterId: string;
  /** Uniform in [0, 1). */
  readonly random: () => number;
  readonly tuning?: Partial<Tuning>;
}

export interface Tuning {
  /** Silence after which a follower gives up on its leader. A leader bears 1.5 times as much from a majority. */
  readonly fetchTimeoutMs: number;
  /** How long a fetch is parked when there is no news. At most half of `fetchTimeoutMs`. */
  readonly fetchMaxWaitMs: number;
  /** An undecided election is tried again after one to two times this, and later each time. */
  readonly electionTimeoutMs: number;
  /** The gap between the turns of voters that stand for election. */
  readonly electionStaggerMs: number;
  /** The pause after a failed fetch. */
  readonly retryBackoffMs: number;
  /** How often a node without a leader asks each address it knows. */
  readonly probeIntervalMs: number;
  readonly requestTimeoutMs: number;
  /** Bounds one proposed entry, and the entries of one fetch answer (which always has room for one). */
  readonly maxBytes: number;
}

export const DEFAULT_TUNING: Tuning = {
  fetchTimeoutMs: 2000,
  fetchMaxWaitMs: 500,
  electionTimeoutMs: 500,
  electionStaggerMs: 100,
  retryBackoffMs: 50,
  probeIntervalMs: 200,
  requestTimeoutMs: 2000,
  maxBytes: 1024 * 1024,
};

export function checkedTuning(options: RaftOptions): Tuning {
  const tuning = { ...DEFAULT_TUNING, ...options.tuning };
  for (const [name, value] of Object.entries(tuning)) {
    if (!(value > 0)) throw new RangeError(`${name} must be positive, but is ${value}`);
  }
  if (tuning.fetchMaxWaitMs * 2 > tuning.fetchTimeoutMs) {
    throw new RangeError('fetchMaxWaitMs must be at most half of fetchTimeoutMs');
  }
  return tuning;
}
