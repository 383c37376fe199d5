/** One incarnation of a group's member: a static member that restarts becomes a new one. */
export interface Member extends MemberTerms {
  readonly id: string;
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
  assignment: Buffer;
  sessionDeadlineMs: number;
  /** Until its first join is answered. */
  isNew: boolean;
  /** From the start of a generation until it asks for its assignment. */
  owesSync: boolean;
  /** The generation in which the log has it, from a load until it is first heard from. */
  restoredGenerationId?: number | undefined;
}

/** What a member may change by joining again. */
export interface MemberTerms {
  /** Metadata by protocol name, the most preferred first. */
  protocols: Protocols;
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
}

export type Protocols = ReadonlyMap<string, Buffer>;

export const NO_BYTES = Buffer.alloc(0);

export function renewSession(member: Member, nowMs: number): void {
  member.sessionDeadlineMs = nowMs + member.sessionTimeoutMs;
}

/** Before JoinGroup 1 there was no rebalance timeout, and the session timeout served for both. */
export function rebalanceTimeoutOf(given: Omit<MemberTerms, 'protocols'>): number {
  return given.rebalanceTimeoutMs < 0 ? given.sessionTimeoutMs : given.rebalanceTimeoutMs;
}

export function areSameProtocols(left: Protocols, right: Protocols): boolean {
  const rightNames = [...right.keys()];
  const isSame = ([name, metadata]: [string, Buffer], index: number): boolean =>
    name === rightNames[index] && metadata.equals(right.get(name)!);
  return left.size === right.size && [...left].every(isSame);
}
