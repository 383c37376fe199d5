import {
  ErrorCode,
  type HeartbeatRequest,
  type OffsetCommitRequest,
  type OffsetDeleteRequest,
  type SyncGroupRequest,
} from '@millrace/protocol';
import type { MetricFamily } from '@millrace/service';
import type { BrokerConfig } from '../config/index.ts';
import type { ControllerClient } from '../controller/controller-client.ts';
import type { MetadataImage } from '../controller/metadata-image.ts';
import type { MetadataRecord } from '../controller/metadata-records.ts';
import { coordinatorLocator, type Locate } from './find-coordinator.ts';
import { joinRefusal, syncRefusal } from './membership/answers.ts';
import {
  blankDescription,
  describeGroup,
  listGroups,
  type GroupDescription,
  type GroupListing,
} from './membership/describe.ts';
import { heartbeat } from './membership/heartbeat.ts';
import { join, type JoinRequest } from './membership/join.ts';
import { leave, type LeaveRequest, type LeaveResponse } from './membership/leave.ts';
import { deleteGroup } from './membership/retirement.ts';
import { sync } from './membership/sync.ts';
import { groupMetrics } from './metrics.ts';
import { commitOffsets, commitRefusal } from './offsets/commit.ts';
import { deleteOffsets, deleteOffsetsRefusal, type DeleteOffsetsResponse } from './offsets/delete.ts';
import { dropOffsetsOfDeletedTopics } from './offsets/deleted-topics.ts';
import { fetchOffsets, type FetchedOffsets, type RequestedTopics } from './offsets/fetch.ts';
import type { TopicResults } from './offsets/partition-results.ts';
import type { Refuse } from './runtime/shard-runtime.ts';
import type { Now, Reply } from './runtime/state-machine.ts';
import { Shards, type ShardHost } from './shards.ts';
import type { Effects, GroupShard } from './state/group-shard.ts';
import type { JoinResponse, SyncResponse } from './state/group.ts';

export interface GroupCoordinatorOptions extends ShardHost {
  readonly config: BrokerConfig;
  readonly metadata: MetadataImage;
  readonly controllerClient: ControllerClient;
  readonly randomUuid: () => string;
}

/** Coordinates classic groups and keeps their offsets. It hands each request to an operation on the group's shard. */
export class GroupCoordinator {
  readonly #options: GroupCoordinatorOptions;
  readonly #counters = { committedOffsets: 0, rebalances: 0 };
  readonly #shards: Shards;
  #isRunning = false;

  constructor(options: GroupCoordinatorOptions) {
    const { config, metadata, randomUuid } = options;
    this.#options = options;
    this.#shards = new Shards(options, { settings: config.values, metadata, counters: this.#counters, randomUuid });
  }

  /** Begins to load in the background. */
  start(): void {
    this.#isRunning = true;
    this.#shards.followMetadata();
  }

  /** Takes in a change that the image and the partitions already show. */
  apply(records: readonly MetadataRecord[]): void {
    if (!this.#isRunning) return;
    this.#shards.followMetadata();
    if (records.some(({ kind }) => kind === 'topic-removed')) {
      for (const runtime of this.#shards.all) runtime.run(dropOffsetsOfDeletedTopics);
    }
  }

  /** Cancels the timers, and answers every request that waits. */
  close(): void {
    this.#isRunning = false;
    this.#shards.unloadAll();
  }

  locator(listenerName: string): Promise<Locate> {
    return coordinatorLocator(this.#options, listenerName);
  }

  join(request: JoinRequest): Promise<JoinResponse> {
    return this.#inNamedGroup('request', join, request, (errorCode) => joinRefusal(errorCode, request.memberId));
  }

  /** Clients do not expect a loading coordinator here, but they do join again after a rebalance error. */
  sync(request: SyncGroupRequest): Promise<SyncResponse> {
    return this.#inNamedGroup('request', sync, request, (code) =>
      syncRefusal(whenLoading(code, ErrorCode.RebalanceInProgress)),
    );
  }

  /** While its group loads a member carries on, since its session starts afresh afterwards. */
  heartbeat(request: HeartbeatRequest): ErrorCode {
    if (request.groupId === '') return ErrorCode.InvalidGroupId;
    return this.#shards.query(
      request.groupId,
      (shard, now) => heartbeat(shard, request, now),
      (errorCode) => whenLoading(errorCode, ErrorCode.None),
    );
  }

  leave(request: LeaveRequest): Promise<LeaveResponse> {
    return this.#inNamedGroup('requestWrite', leave, request, (errorCode) => ({ errorCode, members: [] }));
  }

  commitOffsets(request: OffsetCommitRequest): Promise<TopicResults> {
    return this.#shards.requestWrite(
      request.groupId,
      (shard, reply, now) => commitOffsets(shard, request, reply, now),
      (errorCode) => commitRefusal(this.#options.metadata, request, errorCode),
    );
  }

  fetchOffsets(groupId: string, topics: RequestedTopics, requireStable = false): FetchedOffsets {
    return this.#shards.query(
      groupId,
      (shard) => fetchOffsets(shard, groupId, topics, requireStable),
      (errorCode) => ({ errorCode, topics: [] }),
    );
  }

  deleteOffsets(request: OffsetDeleteRequest): Promise<DeleteOffsetsResponse> {
    return this.#inNamedGroup('requestWrite', deleteOffsets, request, deleteOffsetsRefusal);
  }

  describe(groupId: string): GroupDescription {
    return this.#shards.query(
      groupId,
      (shard) => describeGroup(shard, groupId),
      (errorCode) => blankDescription(groupId, errorCode),
    );
  }

  /** The error says that the list is incomplete. */
  list(): { errorCode: ErrorCode; groups: GroupListing[] } {
    const runtimes = this.#shards.all;
    const errorCode = runtimes.find(({ status }) => status !== ErrorCode.None)?.status ?? ErrorCode.None;
    return { errorCode, groups: this.#fromEveryShard(listGroups) };
  }

  delete(groupId: string): Promise<ErrorCode> {
    return this.#shards.requestWrite<ErrorCode>(
      groupId,
      (shard, reply) => deleteGroup(shard, groupId, reply),
      (errorCode) => errorCode,
    );
  }

  metrics(): MetricFamily[] {
    const shards = this.#fromEveryShard((shard) => [shard]);
    const unavailable = this.#shards.all.filter(({ status }) => status !== ErrorCode.None);
    return groupMetrics(shards, this.#counters, unavailable.length);
  }

  /** An empty group id may commit offsets, as old clients did, but may not have members. */
  #inNamedGroup<Request extends { readonly groupId: string }, Response>(
    kind: 'request' | 'requestWrite',
    operation: (shard: GroupShard, request: Request, reply: Reply<Response>, now: Now) => Effects,
    request: Request,
    refuse: Refuse<NoInfer<Response>>,
  ): Promise<Response> {
    if (request.groupId === '') return Promise.resolve(refuse(ErrorCode.InvalidGroupId));
    return this.#shards[kind](request.groupId, (shard, reply, now) => operation(shard, request, reply, now), refuse);
  }

  #fromEveryShard<Item>(read: (shard: GroupShard) => Item[]): Item[] {
    return this.#shards.all.flatMap((runtime) => runtime.query(read, () => []));
  }
}

function whenLoading(errorCode: ErrorCode, instead: ErrorCode): ErrorCode {
  return errorCode === ErrorCode.CoordinatorLoadInProgress ? instead : errorCode;
}
