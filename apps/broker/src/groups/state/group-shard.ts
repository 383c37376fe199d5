import { NO_UUID } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import type { MetadataImage } from '../../controller/metadata-image.ts';
import type { Effect } from '../runtime/state-machine.ts';
import { Group } from './group.ts';
import { OffsetTable } from './offset-table.ts';
import type { GroupRecord, OffsetCommitRecord, StoredMembership } from './records.ts';

export type Effects = Effect<GroupRecord>[];

export interface ShardContext {
  readonly settings: BrokerConfig['values'];
  readonly metadata: MetadataImage;
  readonly counters: { committedOffsets: number; rebalances: number };
  readonly randomUuid: () => string;
}

/** The groups of one partition of `__consumer_offsets`. */
export class GroupShard {
  readonly context: ShardContext;

  // What the log says. Only `apply` changes these.
  readonly offsets = new OffsetTable();
  readonly storedMemberships = new Map<string, StoredMembership>();

  /** Live membership, which runs ahead of the log during a rebalance. A group that only commits has no entry. */
  readonly groups = new Map<string, Group>();
  /** Commits on their way to the log. No client sees them, but a deletion must follow them with tombstones. */
  readonly commitsInFlight = new OffsetTable();

  constructor(context: ShardContext) {
    this.context = context;
  }

  apply(record: GroupRecord): void {
    if (record.kind === 'offset') {
      if (record.value) this.offsets.set(record as OffsetCommitRecord);
      else this.offsets.delete(record);
    } else if (record.value) {
      this.storedMemberships.set(record.groupId, record.value);
    } else {
      this.storedMemberships.delete(record.groupId);
    }
  }

  /** The group as clients see it: one that only commits is empty. */
  find(groupId: string): Group | undefined {
    return this.groups.get(groupId) ?? (this.offsets.hasGroup(groupId) ? new Group(groupId) : undefined);
  }

  get commitOnlyGroupIds(): string[] {
    return [...this.offsets.groupIds].filter((groupId) => !this.groups.has(groupId));
  }

  /** Whether the commit's topic still exists, rather than none or a later one of that name. */
  isCurrent({ topic, value: { topicId } }: OffsetCommitRecord): boolean {
    const current = this.context.metadata.topicsByName.get(topic);
    return current !== undefined && (topicId === current.id || topicId === NO_UUID);
  }
}
