import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection, CreateTopics, DeleteTopics, ErrorCode, errorName, ListOffsets } from '@millrace/protocol';
import type { Api, RequestInput, ResponseOf } from '@millrace/protocol';
import { times } from '../statistics.ts';
import type { Target } from '../target.ts';

export interface TopicShape {
  readonly partitionCount: number;
  readonly configs?: Readonly<Record<string, number>>;
}

export interface Topic {
  readonly target: Target;
  readonly name: string;
  readonly partitionCount: number;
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
export async function createTopic(target: Target, { partitionCount, configs = {} }: TopicShape): Promise<Topic> {
  const name = `bench-${randomUUID()}`;
  const settings = Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) }));
  const { topics } = await call(target, CreateTopics, 7, {
    topics: [{ name, numPartitions: partitionCount, replicationFactor: -1, assignments: [], configs: settings }],
  });
  expectSuccess('CreateTopics', topics[0]!);
  const topic = { target, name, partitionCount };
  await endOffsetsOf(topic);
  return topic;
}

/** By partition. Waits for partitions that have no leader yet. */
export async function endOffsetsOf({ target, name, partitionCount }: Topic): Promise<number[]> {
  const partitions = times(partitionCount, (partitionIndex) => ({ partitionIndex, timestamp: LATEST }));
  const deadlineMs = performance.now() + TIMEOUT_MS;
  for (;;) {
    const { topics } = await call(target, ListOffsets, 7, { replicaId: -1, topics: [{ name, partitions }] });
    const answers = topics[0]!.partitions.sort((left, right) => left.partitionIndex - right.partitionIndex);
    const refusal = answers.find(({ errorCode }) => errorCode !== ErrorCode.None);
    if (!refusal) return answers.map(({ offset }) => offset);
    if (performance.now() > deadlineMs) expectSuccess('ListOffsets', refusal);
    await sleep(50);
  }
}

export async function call<A extends Api>(
  { addresses }: Target,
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
