import { setImmediate } from 'node:timers/promises';
import { randomUuid, type ErrorCode } from '@millrace/protocol';
import { silentLogger, type Properties } from '@millrace/service';
import { ManualClock } from '@millrace/testing';
import { loadBrokerConfig, resolveTopicConfig, type BrokerConfig } from '../../config/index.ts';
import type { ControllerClient } from '../../controller/controller-client.ts';
import type { MetadataRecord } from '../../controller/metadata-records.ts';
import { TestCluster } from '../../controller/testing/cluster.ts';
import { OFFSETS_TOPIC } from '../../controller/topic-names.ts';
import { GroupCoordinator } from '../group-coordinator.ts';
import type { JoinRequest } from '../membership/join.ts';
import { MemoryPartition } from './memory-partition.ts';
import { TestMember, type Pending } from './test-member.ts';

const DEFAULTS = { 'group.initial.rebalance.delay.ms': '0' };

/** A coordinator on a manual clock, with real metadata, the topics "orders" and "refunds", and its log in memory. */
export class World {
  readonly clock = new ManualClock();
  readonly log: MemoryPartition;
  groups: GroupCoordinator;
  /** While set, appends wait for the test to commit or fail them. */
  holdsWrites = false;
  unansweredCount = 0;
  readonly #cluster = new TestCluster();
  #config: BrokerConfig;
  #lastId = 0;

  static async create(properties: Properties = {}): Promise<World> {
    const world = new World(properties);
    await world.createTopic('orders');
    await world.createTopic('refunds');
    return world;
  }

  private constructor(properties: Properties) {
    this.#config = loadBrokerConfig({ ...DEFAULTS, ...properties }, silentLogger);
    this.#cluster.createAsBroker({ name: OFFSETS_TOPIC, numPartitions: 1 });
    this.log = new MemoryPartition(resolveTopicConfig(this.#cluster.image.configLayers(this.#config)));
    this.groups = this.startCoordinator();
  }

  member(name: string, terms: Partial<JoinRequest> = {}): TestMember {
    return new TestMember(this, name, terms);
  }

  staticMember(name: string, terms: Partial<JoinRequest> = {}): TestMember {
    return this.member(name, { groupInstanceId: name, ...terms });
  }

  /** Takes the members through a rebalance. The first one leads. */
  async stableGroup<Members extends TestMember[]>(...members: Members): Promise<Members> {
    for (const member of members) await member.join();
    if (members.length > 1) await members[0]!.join();
    for (const member of members.toReversed()) await member.sync(member === members[0] ? members : []);
    return members;
  }

  stateOf(groupId = 'billing'): string {
    return this.groups.describe(groupId).groupState;
  }

  /** Every offset that a client can read, as "topic-partition": offset. */
  offsetsOf(groupId = 'billing'): Record<string, bigint> {
    const entries = this.groups
      .fetchOffsets(groupId, null)
      .topics.flatMap(({ name, partitions }) =>
        partitions.map((each) => [`${name}-${each.partitionIndex}`, each.committedOffset] as const),
      );
    return Object.fromEntries(entries);
  }

  async createTopic(name: string, numPartitions = 3): Promise<void> {
    this.#cluster.create({ name, numPartitions });
    await this.settle();
  }

  async deleteTopic(name: string): Promise<void> {
    const topicId = this.#cluster.image.topicsByName.get(name)?.id ?? randomUuid();
    const records: MetadataRecord[] = [{ kind: 'topic-removed', topicId }];
    this.#cluster.apply(records);
    this.groups.apply(records);
    await this.settle();
  }

  async advanceMs(durationMs: number): Promise<void> {
    const endMs = this.clock.monotonicMs() + durationMs;
    while (this.clock.runNext(endMs)) await this.settle();
    this.clock.advanceMs(endMs - this.clock.monotonicMs());
  }

  /** Lets all that can happen without time passing happen. */
  async settle(): Promise<void> {
    await setImmediate();
    while (!this.holdsWrites && this.log.hasAppendsInFlight) {
      this.log.commit();
      await setImmediate();
    }
  }

  async releaseWrites(): Promise<void> {
    this.holdsWrites = false;
    await this.settle();
  }

  async failWrites(errorCode: ErrorCode): Promise<void> {
    this.log.fail(errorCode);
    await this.releaseWrites();
  }

  async track<Response>(request: Promise<Response>): Promise<Pending<Response>> {
    const pending: Pending<Response> = { response: undefined };
    this.unansweredCount++;
    void request.then((response) => {
      pending.response = response;
      this.unansweredCount--;
    });
    await this.settle();
    return pending;
  }

  /** The coordinator is loading until the returned promise resolves. */
  restart(changes: Properties = {}): Promise<void> {
    this.groups.close();
    this.#config = loadBrokerConfig({ ...this.#config.properties, ...changes }, silentLogger);
    this.groups = this.startCoordinator();
    return this.settle();
  }

  startCoordinator(log = this.log): GroupCoordinator {
    const groups = new GroupCoordinator({
      config: this.#config,
      clock: this.clock,
      logger: silentLogger,
      metadata: this.#cluster.image,
      // It is asked only for an offsets topic, and there is one.
      controllerClient: {} as ControllerClient,
      partitions: { leadershipOf: () => log },
      randomUuid: () => String(++this.#lastId),
    });
    groups.start();
    return groups;
  }
}
