import { ErrorCode } from '@millrace/protocol';
import type { Clock, Logger } from '@millrace/service';
import { OFFSETS_TOPIC } from '../controller/topic-names.ts';
import { GROUP_MACHINE } from './group-machine.ts';
import { partitionFor } from './runtime/partition-for.ts';
import { ShardRuntime, type Operation, type Refuse, type ShardPartition } from './runtime/shard-runtime.ts';
import type { Now } from './runtime/state-machine.ts';
import { GroupShard, type ShardContext } from './state/group-shard.ts';
import type { GroupRecord } from './state/records.ts';

export interface ShardHost {
  readonly clock: Clock;
  readonly logger: Logger;
  /** Each leader epoch is another object, so a shard is loaded afresh whenever it may have missed a write. */
  readonly partitions: { leadershipOf(topicName: string, index: number): ShardPartition | ErrorCode };
}

type Runtime = ShardRuntime<GroupShard, GroupRecord>;

const FIRST_RELOAD_BACKOFF_MS = 1000;
const MAX_RELOAD_BACKOFF_MS = 60_000;

/** Keeps one shard loaded for each partition of the offsets topic that this broker leads, and routes groups to them. */
export class Shards {
  readonly #host: ShardHost;
  readonly #context: ShardContext;
  readonly #runtimes = new Map<number, Runtime>();
  readonly #cancelReloads = new Map<number, () => void>();
  #partitionCount = 0;

  constructor(host: ShardHost, context: ShardContext) {
    this.#host = host;
    this.#context = context;
  }

  get all(): Runtime[] {
    return [...this.#runtimes.values()];
  }

  followMetadata(): void {
    const { partitions } = this.#host;
    this.#partitionCount = this.#context.metadata.topicsByName.get(OFFSETS_TOPIC)?.partitions.length ?? 0;
    this.#unloadWhere((runtime, index) => runtime.partition !== partitions.leadershipOf(OFFSETS_TOPIC, index));

    for (let index = 0; index < this.#partitionCount; index++) {
      const partition = partitions.leadershipOf(OFFSETS_TOPIC, index);
      if (typeof partition === 'number' || this.#runtimes.has(index)) continue;
      void this.#load(index, partition, FIRST_RELOAD_BACKOFF_MS);
    }
  }

  unloadAll(): void {
    this.#unloadWhere(() => true);
  }

  query<Response>(
    groupId: string,
    operation: (shard: GroupShard, now: Now) => Response,
    refuse: Refuse<Response>,
  ): Response {
    const runtime = this.#runtimeOf(groupId);
    return runtime ? runtime.query(operation, refuse) : refuse(ErrorCode.NotCoordinator);
  }

  request<Response>(
    groupId: string,
    operation: Operation<GroupShard, GroupRecord, Response>,
    refuse: Refuse<Response>,
  ): Promise<Response> {
    return this.#runtimeOf(groupId)?.request(operation, refuse) ?? Promise.resolve(refuse(ErrorCode.NotCoordinator));
  }

  requestWrite<Response>(
    groupId: string,
    operation: Operation<GroupShard, GroupRecord, Response>,
    refuse: Refuse<Response>,
  ): Promise<Response> {
    return (
      this.#runtimeOf(groupId)?.requestWrite(operation, refuse) ?? Promise.resolve(refuse(ErrorCode.NotCoordinator))
    );
  }

  /** A runtime that fails to load holds a part of the state, so each attempt has a new one. */
  async #load(index: number, partition: ShardPartition, backoffMs: number): Promise<void> {
    const { clock, logger } = this.#host;
    const runtime = new ShardRuntime({
      machine: GROUP_MACHINE,
      state: new GroupShard(this.#context),
      partition,
      writeTimeoutMs: this.#context.settings['offsets.commit.timeout.ms'],
      clock,
      logger: logger.child({ partition: `${OFFSETS_TOPIC}-${index}` }),
    });
    this.#runtimes.set(index, runtime);
    await runtime.load();
    if (runtime.status !== ErrorCode.CoordinatorNotAvailable) return;
    const reload = (): void => void this.#load(index, partition, Math.min(2 * backoffMs, MAX_RELOAD_BACKOFF_MS));
    this.#cancelReloads.set(index, clock.after(backoffMs, reload));
  }

  #runtimeOf(groupId: string): Runtime | undefined {
    return this.#partitionCount === 0 ? undefined : this.#runtimes.get(partitionFor(groupId, this.#partitionCount));
  }

  #unloadWhere(isGone: (runtime: Runtime, index: number) => boolean): void {
    for (const [index, runtime] of this.#runtimes) {
      if (!isGone(runtime, index)) continue;
      runtime.unload();
      this.#runtimes.delete(index);
      this.#cancelReloads.get(index)?.();
      this.#cancelReloads.delete(index);
    }
  }
}
