import { CreateTopics, ErrorCode, Produce } from '@millrace/protocol';
import type { NodeProcess, ProcessCluster } from '@millrace/testing';
import { batchOf } from '../load/records.ts';
import { call, expectSuccess } from '../load/topic.ts';
import { times } from '../statistics.ts';
import { targetOf } from '../target.ts';
import { untilQuiet } from '../usage.ts';
import { partitionsOf, until, withCluster } from '../with-cluster.ts';
import type { Figures, Workload } from '../workload.ts';

interface Failure {
  readonly signal: 'SIGKILL' | 'SIGSTOP';
  readonly leadsQuorum: boolean;
  /** The victim leads them all. */
  readonly partitionCount: number;
}

const TOPIC = 'failover';
const TIMEOUT_MS = 30_000;

export const failoverWorkloads: readonly Workload[] = [
  workload('failover-kill', { signal: 'SIGKILL', leadsQuorum: false, partitionCount: 6 }),
  workload('failover-kill-controller', { signal: 'SIGKILL', leadsQuorum: true, partitionCount: 6 }),
  workload('failover-freeze', { signal: 'SIGSTOP', leadsQuorum: false, partitionCount: 6 }),
  workload('failover-freeze-controller', { signal: 'SIGSTOP', leadsQuorum: true, partitionCount: 6 }),
  {
    ...workload('failover-3000-partitions', { signal: 'SIGKILL', leadsQuorum: true, partitionCount: 3000 }),
    isLong: true,
  },
];

function workload(name: string, failure: Failure): Workload {
  return { name, isMillraceOnly: true, run: () => withCluster((cluster) => timeFailover(cluster, failure)) };
}

async function timeFailover(
  cluster: ProcessCluster,
  { signal, leadsQuorum, partitionCount }: Failure,
): Promise<Figures> {
  const controller = await cluster.quorumLeader();
  const victim = leadsQuorum ? controller : cluster.others(controller)[0]!;
  const survivors = cluster.others(victim);
  const assignments = times(partitionCount, (partitionIndex) => ({
    partitionIndex,
    brokerIds: [victim, ...(partitionIndex % 2 ? survivors : survivors.toReversed())].map(({ nodeId }) => nodeId),
  }));
  const topic = { name: TOPIC, numPartitions: -1, replicationFactor: -1, assignments, configs: [] };
  expectSuccess('CreateTopics', (await call(targetOf(victim), CreateTopics, 7, { topics: [topic] })).topics[0]!);
  await writeToAll([victim], partitionCount);
  await untilQuiet(cluster.nodes.map(({ pid }) => pid));

  const startMs = performance.now();
  process.kill(victim.pid, signal);
  await writeToAll(survivors, partitionCount);
  return { 'until all take acks=all, ms': performance.now() - startMs };
}

/** Like a client that asks for metadata often: resolves when these brokers have acknowledged a write to each partition. */
async function writeToAll(brokers: readonly NodeProcess[], partitionCount: number): Promise<void> {
  const records = batchOf({ recordsPerBatch: 1, valueBytes: 100 }).bytes;
  const written = new Set<number>();

  async function writeThrough(broker: NodeProcess): Promise<boolean> {
    const target = targetOf(broker);
    const partitionData = (await partitionsOf(target, TOPIC))
      .filter(({ leaderId, partitionIndex }) => leaderId === broker.nodeId && !written.has(partitionIndex))
      .map(({ partitionIndex }) => ({ index: partitionIndex, records }));
    if (partitionData.length > 0) {
      const request = { acks: -1, timeoutMs: TIMEOUT_MS, topicData: [{ name: TOPIC, partitionData }] };
      const { responses } = await call(target, Produce, 11, request);
      for (const { index, errorCode } of responses[0]!.partitionResponses)
        if (errorCode === ErrorCode.None) written.add(index);
    }
    return written.size === partitionCount;
  }

  await Promise.all(brokers.map((broker) => until(() => writeThrough(broker), partitionCount > 100 ? 100 : 10)));
}
