import type { Random } from '@millrace/testing';
import type {
  DurableState,
  Entry,
  ForeignCluster,
  Leadership,
  RaftNode,
  RaftOptions,
  Response,
  Write,
} from '../index.ts';

export const BLANK_DISK: DurableState = { hardState: null, snapshot: null, entries: [] };

/** A token is the way back to the caller. */
export type Node = RaftNode<(response: Response) => void>;

/** One run of a node's process. */
export interface Process {
  readonly node: Node;
  readonly unsynced: Write[];
  /** The application's state: a description of every entry applied. */
  applied: string[];
  /** The log as the node has it in memory, rebuilt from its writes. */
  written: DurableState;
  leadership: Leadership | null;
  pausedUntilMs: number;
  /** No sync that starts from now on ever ends. */
  isDiskHung?: boolean;
  timerAtMs: number | null;
  wakeCount: number;
  readonly foreignClusters: ForeignCluster[];
  /** Resets the connections of requests that it has not answered. */
  readonly onExit: Set<() => void>;
}

export interface Machine {
  options: RaftOptions;
  disk: DurableState;
  process: Process | null;
}

/** Carries out the first `stepCount` steps of a write, in the documented order. */
export function applyWrite(disk: DurableState, write: Write, stepCount = Infinity): DurableState {
  const hardState = (stepCount >= 1 && write.hardState) || disk.hardState;
  const truncateTo = (stepCount >= 2 ? write.truncateTo : null) ?? Infinity;
  const snapshot = (stepCount >= 3 && write.snapshot) || disk.snapshot;
  const kept = disk.entries.filter(({ offset }) => offset < truncateTo && offset >= (snapshot?.endOffset ?? 0));
  return { hardState, snapshot, entries: [...kept, ...write.entries.slice(0, Math.max(0, stepCount - 3))] };
}

/** What a crash leaves: some of the unsynced writes, the last of them torn. */
export function tear(disk: DurableState, unsynced: readonly Write[], random: Random): DurableState {
  const reached = unsynced.slice(0, random.below(unsynced.length + 1));
  return reached.reduce(
    (state, write) => applyWrite(state, write, write === reached.at(-1) ? random.below(6) : Infinity),
    disk,
  );
}

export function describeEntry(entry: Entry): string {
  const content = entry.kind === 'data' ? entry.data.toString() : JSON.stringify(entry);
  return `${entry.epoch} ${entry.kind} ${content}`;
}
