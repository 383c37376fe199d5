import type { Endpoint, Voter } from '../voters.ts';

export interface Role {
  /** Acts on timeouts. */
  tick(): void;
  /** Sends what has become due. Runs once per batch, so that many inputs share one message. */
  flush(): void;
  /** Infinity if there is none. */
  nextDeadlineMs(): number;
}

/** How a role ends. */
export interface Transitions {
  seek(electionDelayMs: number): void;
  follow(leader: Endpoint): void;
  lead(victory: Victory): void;
}

export interface Victory {
  /** The first voters, if this election founded the cluster. */
  readonly founders: readonly Voter[] | null;
}
