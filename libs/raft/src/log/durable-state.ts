import type { ReplicaKey, Voter } from '../voters.ts';

/** What a node finds on its disk when it starts. */
export interface DurableState {
  readonly hardState: HardState | null;
  readonly snapshot: Snapshot | null;
  /** Those that the snapshot covers are ignored. */
  readonly entries: readonly Entry[];
}

export interface HardState {
  readonly epoch: number;
  readonly votedFor: ReplicaKey | null;
}

export interface Membership {
  readonly clusterId: string;
  readonly voters: readonly Voter[];
}

export type EntryBody =
  | { readonly kind: 'data'; readonly data: Buffer }
  | { readonly kind: 'leader'; readonly leaderId: number }
  | ({ readonly kind: 'voters' } & Membership);

/** Offsets start at 0 and epochs at 1. An end offset or commit offset is that of the next entry. */
export type Entry = { readonly offset: number; readonly epoch: number } & EntryBody;

export interface Snapshot extends Membership {
  readonly endOffset: number;
  /** The epoch of the last entry covered. */
  readonly epoch: number;
  readonly chunks: readonly Buffer[];
}

/**
 * Writes are carried out in sequence, and the parts of each in the order below. A crash may leave any prefix of
 * that order (hard state and snapshot each whole or not at all), but never a later part without an earlier one.
 */
export interface Write {
  /** For `persisted`, once this write and all before it are synced. */
  readonly sequence: number;
  readonly hardState: HardState | null;
  /** Drop the entries at and above this offset. */
  readonly truncateTo: number | null;
  /** Makes the entries below its end obsolete. The log may end below that, and then continues from there. */
  readonly snapshot: Snapshot | null;
  readonly entries: readonly Entry[];
}
