import { ErrorCode, FindCoordinator, OffsetCommit, OffsetFetch } from '@millrace/protocol';
import type { Client } from './client.ts';

interface Group {
  readonly groupId: string;
  acknowledged: bigint;
  /** Commits that got no acknowledgement, and may take effect at any time. */
  readonly inDoubt: Set<bigint>;
}

const GROUP_COUNT = 12;
const TOPIC = 'kept';

/** Commits offsets for several groups, which all live in the one partition of the offsets topic. */
export class Committer {
  readonly #client: Client;
  readonly #groups: Group[] = Array.from({ length: GROUP_COUNT }, (_, index) => ({
    groupId: `group-${index}`,
    acknowledged: -1n,
    inDoubt: new Set(),
  }));
  #coordinatorId = -1;

  constructor(client: Client) {
    this.#client = client;
  }

  /** Resolves when a commit has succeeded after the faults. */
  async run(): Promise<void> {
    const { world } = this.#client;
    for (let offset = 0n; ; offset++) {
      const isLast = this.#client.isFinishing;
      if (!(await this.#commit(world.random.pick(this.#groups), offset))) await this.findCoordinator();
      else if (isLast) return;
      else await world.sleep(world.spread(30, 600));
    }
  }

  /** Only for a cluster at rest, since a coordinator that has been replaced unawares gives old answers. */
  async verify(): Promise<void> {
    for (const { groupId, acknowledged, inDoubt } of this.#groups) {
      const found = await this.#read(groupId);
      if (found !== acknowledged && !inDoubt.has(found))
        this.#client.world.fail(`${groupId} committed offset ${acknowledged}, but has ${found}.`);
    }
  }

  /** Returns whether there is one. The first call has the offsets topic created. */
  async findCoordinator(): Promise<boolean> {
    await this.#client.backOff();
    const response = await this.#client.call(FindCoordinator, 3, { key: this.#groups[0]!.groupId });
    this.#coordinatorId = response?.errorCode === ErrorCode.None ? response.nodeId : -1;
    return this.#coordinatorId >= 0;
  }

  async #commit(group: Group, committedOffset: bigint): Promise<boolean> {
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, committedOffset, committedMetadata: '' }] }];
    const request = { groupId: group.groupId, memberId: '', topics };
    const response = await this.#client.call(OffsetCommit, 8, request, this.#coordinatorId);
    if (response?.topics[0]!.partitions[0]!.errorCode !== ErrorCode.None) {
      group.inDoubt.add(committedOffset);
      return false;
    }
    group.acknowledged = committedOffset;
    this.#client.world.count('acknowledged commit');
    return true;
  }

  async #read(groupId: string): Promise<bigint> {
    const request = { groupId, topics: [{ name: TOPIC, partitionIndexes: [0] }] };
    for (;;) {
      const response = await this.#client.call(OffsetFetch, 7, request, this.#coordinatorId);
      if (response?.errorCode === ErrorCode.None) return response.topics[0]!.partitions[0]!.committedOffset;
      await this.findCoordinator();
    }
  }
}
