import { ErrorCode, type JoinGroup, type ResponseInput, type SyncGroup } from '@millrace/protocol';
import type { Reply } from '../runtime/state-machine.ts';
import type { Member, MemberTerms, Protocols } from './member.ts';
import { NO_TIMESTAMP } from './records.ts';

export type JoinResponse = ResponseInput<typeof JoinGroup>;
export type SyncResponse = ResponseInput<typeof SyncGroup>;

/** Ids are keys of maps, and V8 hashes a longer string by its length alone. */
export const MAX_GROUP_ID_LENGTH = 16_383;

export const GROUP_STATES = ['Empty', 'PreparingRebalance', 'CompletingRebalance', 'Stable'] as const;
export type GroupState = (typeof GROUP_STATES)[number];

export interface MemberIdentity {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
}

/**
 * A classic group's membership. A change of members starts PreparingRebalance, in which all must join again. That ends
 * in a new generation: Empty, or CompletingRebalance until the leader's assignment is stored, and then Stable.
 */
export class Group {
  readonly id: string;
  state: GroupState = 'Empty';
  generationId = 0;
  protocolType = '';
  protocolName: string | null = null;
  leaderId: string | null = null;
  /** When it last lost all its members, in epoch milliseconds. The retention of its offsets counts from then. */
  emptyTimestamp = NO_TIMESTAMP;
  /** When the present state stops waiting: for joins, for syncs or, when Empty, for any further use. */
  deadlineMs = Infinity;
  /** Set while a group that was empty waits for more members before it rebalances (KIP-134). */
  initialDelay: { readonly latestMs: number; hasNewcomer: boolean } | undefined;
  /** The last generation whose leader has handed in an assignment. */
  assignedGenerationId = 0;
  /** Ids that were given out and not yet used to join (KIP-394), with their deadlines. */
  readonly pendingIds = new Map<string, number>();
  readonly joining = new Map<Member, Reply<JoinResponse>>();
  readonly syncing = new Map<Member, Reply<SyncResponse>>();
  readonly #members = new Map<string, Member>();
  readonly #staticMembers = new Map<string, Member>();
  /** How many members support each protocol. */
  readonly #support = new Map<string, number>();

  constructor(id: string) {
    this.id = id;
  }

  get members(): ReadonlyMap<string, Member> {
    return this.#members;
  }

  get isUnused(): boolean {
    return this.state === 'Empty' && this.pendingIds.size === 0;
  }

  get rebalanceTimeoutMs(): number {
    let longestMs = 0;
    for (const member of this.#members.values()) longestMs = Math.max(longestMs, member.rebalanceTimeoutMs);
    return longestMs;
  }

  staticMember(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : this.#staticMembers.get(instanceId);
  }

  /** The member that a request speaks for, which has thereby been heard from, or why there is none. */
  identify({ memberId, groupInstanceId }: MemberIdentity, generationId = -1): Member | ErrorCode {
    const member = groupInstanceId === null ? this.#members.get(memberId) : this.staticMember(groupInstanceId);
    if (!member) return ErrorCode.UnknownMemberId;
    if (member.id === memberId) {
      member.restoredGenerationId = undefined;
      return member;
    }
    // A later generation than the log's means an id that the last coordinator gave out and did not get to store.
    const isSuccessor = generationId > (member.restoredGenerationId ?? Infinity);
    return isSuccessor ? ErrorCode.UnknownMemberId : ErrorCode.FencedInstanceId;
  }

  identifyInGeneration(identity: MemberIdentity, generationId: number): Member | ErrorCode {
    const member = this.identify(identity, generationId);
    return typeof member === 'number' || generationId === this.generationId ? member : ErrorCode.IllegalGeneration;
  }

  add(member: Member): void {
    this.#members.set(member.id, member);
    if (member.instanceId !== null) this.#staticMembers.set(member.instanceId, member);
    this.#countSupport(member, 1);
  }

  remove(member: Member): void {
    this.#members.delete(member.id);
    if (member.instanceId !== null) this.#staticMembers.delete(member.instanceId);
    this.#countSupport(member, -1);
  }

  update(member: Member, terms: MemberTerms): void {
    this.#countSupport(member, -1);
    Object.assign(member, terms);
    this.#countSupport(member, 1);
  }

  replace(member: Member, successor: Member): void {
    this.remove(member);
    this.add(successor);
    if (this.leaderId === member.id) this.leaderId = successor.id;
  }

  /** Whether a joiner shares a protocol with all members. Invariant: the members always share one. */
  supports(protocolType: string, protocols: Protocols): boolean {
    if (this.#members.size === 0) return protocolType !== '' && protocols.size > 0;
    return protocolType === this.protocolType && this.#firstShared(protocols) !== undefined;
  }

  /** Each member votes for its favourite among the shared protocols. The one in use wins a tie. */
  electProtocol(): string {
    const votes = new Map<string, number>(this.protocolName === null ? [] : [[this.protocolName, 0]]);
    for (const { protocols } of this.#members.values()) {
      const name = this.#firstShared(protocols)!;
      votes.set(name, (votes.get(name) ?? 0) + 1);
    }
    return [...votes].reduce((winner, each) => (each[1] > winner[1] ? each : winner))[0];
  }

  /** What the member sent for the protocol in use. During a rebalance it may have dropped that protocol. */
  subscriptionOf(member: Member): Buffer | undefined {
    return this.protocolName === null ? undefined : member.protocols.get(this.protocolName);
  }

  #firstShared(protocols: Protocols): string | undefined {
    return [...protocols.keys()].find((name) => this.#support.get(name) === this.#members.size);
  }

  #countSupport({ protocols }: Member, change: 1 | -1): void {
    for (const name of protocols.keys()) {
      const count = (this.#support.get(name) ?? 0) + change;
      if (count > 0) this.#support.set(name, count);
      else this.#support.delete(name);
    }
  }
}
