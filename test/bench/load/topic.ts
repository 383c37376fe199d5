import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection, CreateTopics, DeleteTopics, ErrorCode, errorName, ListOffsets } from '@millrace/protocol';
import type { Api, RequestInput, ResponseOf } from '@millrace/protocol';
import { times } from '../statistics.ts';
import type { Address, Target } from '../target.ts';

export interface TopicShape {
  readonly partitionCount: number;
  /** The cluster's default, unless given. */
  readonly replicationFactor?: number;
  readonly configs?: Readonly<Record<string, number>>;
}

export interface Topic {
  readonly target: Target;
  readonly name: string;
  readonly partitionCount: number;
  /** By partition, as they were at first. */
  readonly leaders: readonly Address[];
}

/** Makes Kafka sync before it acknowledges, as Millrace does for acks=all in any case. */
export const SYNCED = { 'flush.messages': 1 };

const TIMEOUT_MS = 60_000;
const LATEST = -1;

export async function withTopic<Result>(
  target: Target,
  shape: TopicShape,
  work: (topic: Topic) => Promise<Result>,
): Promise<Result> {
  const topic = await createTopic(target, shape);
  try {
    return await work(topic);
  } finally {
    const { responses } = await call(target, DeleteTopics, 5, { topicNames: [topic.name], timeoutMs: TIMEOUT_MS });
    expectSuccess('DeleteTopics', responses[0]!);
  }
}

/** Resolves once every partition answers. */
export async function createTopic(target: Target, shape: TopicShape): Promise<Topic> {
  const { partitionCount, replicationFactor = -1, configs = {} } = shape;
  const name = `bench-${randomUUID()}`;
  const settings = Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) }));
  const { topics } = await call(target, CreateTopics, 7, {
    topics: [{ name, numPartitions: partitionCount, replicationFactor, assignments: [], configs: settings }],
  });
  expectSuccess('CreateTopics', topics[0]!);
  const ends = await endsOf({ target, name, partitionCount });
  return { target, name, partitionCount, leaders: ends.map(({ leader }) => leader) };
}

/** By partition. Waits for partitions that have no leader yet. */
export async function endOffsetsOf(topic: Topic): Promise<number[]> {
  return (await endsOf(topic)).map(({ offset }) => offset);
}

/** Asks every broker, and only a partition's leader answers. */
async function endsOf({
  target,
  name,
  partitionCount,
}: Omit<Topic, 'leaders'>): Promise<{ leader: Address; offset: number }[]> {
  const partitions = times(partitionCount, (partitionIndex) => ({ partitionIndex, timestamp: LATEST }));
  const deadlineMs = performance.now() + TIMEOUT_MS;
  for (;;) {
    const ends = new Map<number, { leader: Address; offset: number }>();
    for (const leader of target.addresses) {
      const { topics } = await call({ addresses: [leader] }, ListOffsets, 7, {
        replicaId: -1,
        topics: [{ name, partitions }],
      });
      for (const { partitionIndex, errorCode, offset } of topics[0]!.partitions) {
        if (errorCode === ErrorCode.None) ends.set(partitionIndex, { leader, offset });
      }
    }
    if (ends.size === partitionCount) return times(partitionCount, (index) => ends.get(index)!);
    if (performance.now() > deadlineMs) throw new Error(`Only ${ends.size} of ${partitionCount} partitions answer.`);
    await sleep(50);
  }
}

export async function call<A extends Api>(
  { addresses }: Pick<Target, 'addresses'>,
  api: A,
  version: number,
  request: RequestInput<A>,
): Promise<ResponseOf<A>> {
  const connection = await Connection.open({ ...addresses[0], clientId: 'bench' });
  return connection.send(api, version, request).finally(() => connection.close());
}

export function expectSuccess(apiName: string, { errorCode }: { readonly errorCode: ErrorCode }): void {
  if (errorCode !== ErrorCode.None) throw new Error(`${apiName} was refused with ${errorName(errorCode)}.`);
}
