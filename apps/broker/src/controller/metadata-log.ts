import type { Endpoint } from '@millrace/service';

/** No entry is larger, so that any store can hold the log. A change may span several. */
export const MAX_ENTRY_BYTES = 1 << 20;

/** The one ordered log that the cluster's metadata comes from. It does not look inside its entries. */
export interface MetadataLog {
  /** Undefined until this node has learned it, which is before it applies anything. */
  readonly clusterId: string | undefined;
  /** Undefined while none is known. */
  readonly leader: MetadataLeader | undefined;
  /** From now on, the reader is given all that is committed, in order. */
  start(reader: MetadataReader): void;
  /**
   * Resolves when the reader has applied the entries. Rejects with a NotLeaderError unless this node leads, or with a
   * StorageError. After a failure, the first few of them or all of them may still be committed.
   */
  append(entries: readonly Buffer[]): Promise<void>;
  /** Offers a snapshot of all that the reader has applied, to take the place of those entries. */
  compact(chunks: readonly Buffer[]): void;
}

export interface MetadataLeader {
  readonly nodeId: number;
  readonly epoch: number;
  /** Its controller listener. A lone node that has none is only ever asked by itself. */
  readonly address: Endpoint | undefined;
}

export interface MetadataReader {
  /** `endOffset` is the same on every node for the same point of the log, and only rises. */
  apply(entries: readonly Buffer[], endOffset: number): void;
  /** Replaces all that was applied so far. */
  restore(chunks: readonly Buffer[], endOffset: number): void;
  /** `MetadataLog.leader` has changed. This node counts as the leader only once it has applied all earlier epochs. */
  leaderChanged(): void;
}

export class NotLeaderError extends Error {
  override readonly name = 'NotLeaderError';
}
