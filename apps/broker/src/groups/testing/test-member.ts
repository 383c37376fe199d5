import { ConsumerProtocolSubscription, ErrorCode, type OffsetCommitRequest } from '@millrace/protocol';
import type { JoinRequest } from '../membership/join.ts';
import type { JoinResponse, SyncResponse } from '../state/group.ts';
import type { World } from './world.ts';

/** A request, whose response is undefined while it waits. */
export interface Pending<Response> {
  response: Response | undefined;
}

export type CommittedPartition = OffsetCommitRequest['topics'][number]['partitions'][number];

export const SESSION_TIMEOUT_MS = 45_000;
export const REBALANCE_TIMEOUT_MS = 120_000;

export function protocols(...names: string[]): JoinRequest['protocols'] {
  return names.map((name) => ({ name, metadata: subscription('orders') }));
}

export function subscription(...topics: string[]): Buffer {
  return ConsumerProtocolSubscription.encodeVersioned({ topics });
}

/** A client, which remembers its id and generation. Each of its calls returns when the world has settled. */
export class TestMember {
  readonly name: string;
  memberId = '';
  generationId = -1;
  retentionTimeMs = -1;
  joined: Pending<JoinResponse> = { response: undefined };
  synced: Pending<SyncResponse> = { response: undefined };
  readonly #world: World;
  readonly #terms: JoinRequest;

  constructor(world: World, name: string, terms: Partial<JoinRequest>) {
    this.name = name;
    this.#world = world;
    this.#terms = {
      groupId: 'billing',
      memberId: '',
      groupInstanceId: null,
      clientId: name,
      clientHost: '/127.0.0.1',
      sessionTimeoutMs: SESSION_TIMEOUT_MS,
      rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS,
      protocolType: 'consumer',
      protocols: protocols('range'),
      reason: null,
      acceptsMemberIdRequired: false,
      acceptsSkipAssignment: true,
      ...terms,
    };
  }

  get #identity(): { groupId: string; memberId: string; groupInstanceId: string | null; generationId: number } {
    const { groupId, groupInstanceId } = this.#terms;
    return { groupId, groupInstanceId, memberId: this.memberId, generationId: this.generationId };
  }

  async join(changes: Partial<JoinRequest> = {}): Promise<JoinResponse | undefined> {
    const answered = this.#world.groups.join({ ...this.#terms, memberId: this.memberId, ...changes });
    this.joined = await this.#world.track(
      answered.then((response) => {
        if (response.memberId) this.memberId = response.memberId;
        if (response.errorCode === ErrorCode.UnknownMemberId) this.memberId = '';
        this.generationId = response.generationId ?? this.generationId;
        return response;
      }),
    );
    return this.joined.response;
  }

  /** As the leader, it assigns each of these members its own name. */
  async sync(members: readonly TestMember[] = []): Promise<SyncResponse | undefined> {
    const assignments = members.map(({ memberId, name }) => ({ memberId, assignment: Buffer.from(name) }));
    const request = { ...this.#identity, protocolType: null, protocolName: null, assignments };
    this.synced = await this.#world.track(this.#world.groups.sync(request));
    return this.synced.response;
  }

  heartbeat(): ErrorCode {
    return this.#world.groups.heartbeat(this.#identity);
  }

  async leave(): Promise<ErrorCode | undefined> {
    const request = { groupId: this.#terms.groupId, members: [{ ...this.#identity, reason: null }] };
    const { response } = await this.#world.track(this.#world.groups.leave(request));
    return response?.members?.[0]?.errorCode;
  }

  /** Commits to partitions 0, 1 and so on, and gives their error codes. */
  commit(topic: string, ...offsets: (bigint | Partial<CommittedPartition>)[]): Promise<Pending<ErrorCode[]>> {
    const partitions = offsets.map((offset, partitionIndex) => ({
      partitionIndex,
      committedOffset: 0n,
      committedLeaderEpoch: -1,
      commitTimestamp: -1,
      committedMetadata: null,
      ...(typeof offset === 'bigint' ? { committedOffset: offset } : offset),
    }));
    const results = this.#world.groups.commitOffsets({
      ...this.#identity,
      generationIdOrMemberEpoch: this.generationId,
      retentionTimeMs: this.retentionTimeMs,
      topics: [{ name: topic, topicId: '', partitions }],
    });
    return this.#world.track(results.then(([result]) => result!.partitions.map(({ errorCode }) => errorCode)));
  }
}
