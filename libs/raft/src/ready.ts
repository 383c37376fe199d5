import type { Entry, Snapshot, Write } from './log/durable-state.ts';
import type { Request, Response } from './messages.ts';
import type { Endpoint } from './voters.ts';

/**
 * What the runtime has to do, each thing handed out once.
 *
 * Messages may leave at once, because the core holds each back until `persisted` has covered what it depends on:
 * - no message leaves before the epoch and vote under which it was made are durable;
 * - no fetch leaves before the whole log that it reports is durable;
 * - a leader serves entries before its own sync, but counts itself only for what is durable.
 */
export interface Ready<Token> {
  readonly write: Write | null;
  readonly requests: readonly OutgoingRequest[];
  readonly responses: readonly OutgoingResponse<Token>[];
  /** Replaces the application's state, before `committed` is applied. */
  readonly restore: Snapshot | null;
  /** In order and without gaps, of every kind. They are durable on this node too. */
  readonly committed: readonly Entry[];
  /** Set when it changed. Act on it after applying `committed`. */
  readonly leadership: Leadership | null;
  readonly foreignClusters: readonly ForeignCluster[];
}

/** Must end in one call of `handleResponse` or `handleFailure`, within `timeoutMs`. */
export interface OutgoingRequest {
  readonly requestId: number;
  readonly address: string;
  readonly timeoutMs: number;
  readonly request: Request;
}

export interface OutgoingResponse<Token> {
  readonly token: Token;
  readonly response: Response;
}

export interface Leadership {
  readonly epoch: number;
  readonly leader: Endpoint | null;
  /** This node leads, and has handed out its own first entry, so everything from earlier epochs too. */
  readonly ready: boolean;
}

/** A message from another cluster was refused. */
export interface ForeignCluster {
  readonly clusterId: string;
  readonly nodeId: number;
  /** Where we asked; null if the stranger came to us. */
  readonly address: string | null;
  /** This node is the one in the wrong place and should stop. Otherwise a warning is enough. */
  readonly fatal: boolean;
}

export type Refusal =
  | 'not-leader'
  | 'not-ready'
  | 'transferring'
  | 'too-large'
  | 'change-in-progress'
  | 'already-voter'
  | 'not-voter'
  | 'not-caught-up'
  | 'last-voter'
  | 'no-successor';

/** What was appended has committed once the entry at `endOffset - 1` is handed out with this `epoch`. */
export type Appended =
  | { readonly ok: true; readonly epoch: number; readonly endOffset: number }
  | { readonly ok: false; readonly refusal: Refusal };
