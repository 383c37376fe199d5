import { setTimeout as sleep } from 'node:timers/promises';
import { Metadata, type MetadataResponse } from '@millrace/protocol';
import { ProcessCluster } from '@millrace/testing';
import { PROMPT_DELETION, withCleanUp } from './clean-up.ts';
import { call } from './load/topic.ts';
import { targetOf, type Target } from './target.ts';

const POLL_MS = 10;
const PATIENCE_MS = 60_000;

/** Three nodes with stock settings, each a broker and a controller. */
export async function withCluster<Result>(
  work: (cluster: ProcessCluster, target: Target) => Promise<Result>,
): Promise<Result> {
  const cluster = await ProcessCluster.plan(PROMPT_DELETION, { forBenchmark: true });
  return withCleanUp(
    () => cluster.close(),
    async () => {
      try {
        await cluster.start();
        const target = targetOf(cluster.node(1), ...cluster.others(cluster.node(1)));
        await until(async () => (await call(target, Metadata, 12, { topics: [] })).brokers.length === 3);
        return await work(cluster, target);
      } catch (error) {
        console.error(cluster.log);
        throw error;
      }
    },
  );
}

export async function partitionsOf(
  target: Target,
  name: string,
): Promise<MetadataResponse['topics'][number]['partitions']> {
  return (await call(target, Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false })).topics[0]!
    .partitions;
}

export async function until(isDone: () => Promise<boolean>, pollMs = POLL_MS): Promise<void> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (!(await isDone())) {
    if (performance.now() > deadlineMs) throw new Error(`The cluster did not get there in ${PATIENCE_MS} ms.`);
    await sleep(pollMs);
  }
}
