import type { Entry, Snapshot } from './log/durable-state.ts';
import type { Endpoint, ReplicaKey } from './voters.ts';

/** What every message says about its sender. */
export interface Header {
  /** Null from a blank node that has none configured. */
  readonly clusterId: string | null;
  readonly from: ReplicaKey;
  readonly epoch: number;
  /** The sender itself if it leads, or the leader that it is in touch with. */
  readonly leader: Endpoint | null;
}

export type Request = Header & RequestBody;
export type Response = Header & ResponseBody;

export type RequestBody = VoteRequest | BeginEpochRequest | EndEpochRequest | FetchRequest | FetchSnapshotRequest;

export type ResponseBody =
  | VoteResponse
  | EntriesResponse
  | DivergingResponse
  | SnapshotResponse
  | ChunkResponse
  | Acknowledgement
  | RefusedResponse;

/** Where a log ends. An empty log has 0 for both. */
export interface LogEnd {
  readonly endOffset: number;
  readonly lastEpoch: number;
}

export interface VoteRequest extends LogEnd {
  readonly kind: 'vote';
  /** Asks whether the vote would be given in the next epoch, and binds nobody (KIP-996). */
  readonly preVote: boolean;
  readonly voterId: number;
  /** Null from a founder, which does not know it yet. */
  readonly voterDirectoryId: string | null;
  /** The initial voters as a founder knows them; otherwise empty. */
  readonly foundingIds: readonly number[];
}

export interface BeginEpochRequest {
  readonly kind: 'begin-epoch';
  readonly voter: ReplicaKey;
}

export interface EndEpochRequest {
  readonly kind: 'end-epoch';
  /** The best first. */
  readonly successors: readonly ReplicaKey[];
}

/** Vouches that the sender's log is durable up to its end. */
export interface FetchRequest extends LogEnd {
  readonly kind: 'fetch';
  readonly commitOffset: number;
  readonly maxWaitMs: number;
}

export interface FetchSnapshotRequest {
  readonly kind: 'fetch-snapshot';
  readonly snapshotEndOffset: number;
  readonly chunkIndex: number;
}

export interface VoteResponse {
  readonly kind: 'vote';
  readonly granted: boolean;
}

/** Answers a fetch from a log that matches the leader's. */
export interface EntriesResponse {
  readonly kind: 'entries';
  readonly entries: readonly Entry[];
  readonly commitOffset: number;
}

/** Answers a fetch from a log that does not: the leader's last epoch at or below the follower's, and its end. */
export interface DivergingResponse extends LogEnd {
  readonly kind: 'diverging';
}

/** Answers a fetch for entries that the leader no longer has. */
export interface SnapshotResponse {
  readonly kind: 'snapshot';
  readonly snapshot: Omit<Snapshot, 'chunks'>;
  readonly chunkCount: number;
}

export interface ChunkResponse {
  readonly kind: 'chunk';
  readonly chunk: Buffer;
}

/** Answers BeginEpoch and EndEpoch. */
export interface Acknowledgement {
  readonly kind: 'acknowledged';
}

export interface RefusedResponse {
  readonly kind: 'refused';
  readonly reason: 'foreign-cluster' | 'wrong-recipient' | 'stale-epoch' | 'not-leader' | 'snapshot-not-found';
}

/** `refused` means that nothing listens at the address. A reset, a timeout or anything else is `failed`. */
export type RequestFailure = 'refused' | 'failed';
