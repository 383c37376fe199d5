import type { OffsetCommitRecord, OffsetKey } from './records.ts';

type ByPartition = Map<number, OffsetCommitRecord>;

/** The latest commit for each group, topic and partition. No map in it is ever empty. */
export class OffsetTable {
  readonly #byGroup = new Map<string, Map<string, ByPartition>>();
  readonly #byTopicId = new Map<string, Set<OffsetCommitRecord>>();

  get groupIds(): Iterable<string> {
    return this.#byGroup.keys();
  }

  get groupCount(): number {
    return this.#byGroup.size;
  }

  get byTopicId(): ReadonlyMap<string, ReadonlySet<OffsetCommitRecord>> {
    return this.#byTopicId;
  }

  hasGroup(groupId: string): boolean {
    return this.#byGroup.has(groupId);
  }

  get({ groupId, topic, partition }: OffsetKey): OffsetCommitRecord | undefined {
    return this.#byGroup.get(groupId)?.get(topic)?.get(partition);
  }

  *ofGroup(groupId: string): Generator<OffsetCommitRecord> {
    for (const partitions of this.#byGroup.get(groupId)?.values() ?? []) yield* partitions.values();
  }

  set(commit: OffsetCommitRecord): void {
    const topics = ensure(this.#byGroup, commit.groupId, () => new Map());
    const partitions = ensure(topics, commit.topic, () => new Map());
    const previous = partitions.get(commit.partition);
    partitions.set(commit.partition, commit);
    ensure(this.#byTopicId, commit.value.topicId, () => new Set()).add(commit);
    if (previous) this.#unindex(previous);
  }

  delete({ groupId, topic, partition }: OffsetKey): void {
    const topics = this.#byGroup.get(groupId);
    const partitions = topics?.get(topic);
    const commit = partitions?.get(partition);
    if (!topics || !partitions || !commit) return;
    partitions.delete(partition);
    if (partitions.size === 0) topics.delete(topic);
    if (topics.size === 0) this.#byGroup.delete(groupId);
    this.#unindex(commit);
  }

  #unindex(commit: OffsetCommitRecord): void {
    const commits = this.#byTopicId.get(commit.value.topicId)!;
    commits.delete(commit);
    if (commits.size === 0) this.#byTopicId.delete(commit.value.topicId);
  }
}

/** The map's value for the key, which is created if need be. */
export function ensure<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}
