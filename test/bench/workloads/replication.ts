import { medians } from '../compare.ts';
import { destinationOf } from '../load/destination.ts';
import { expectStored } from '../load/expect-stored.ts';
import { produce, type Produced, type ProduceShape } from '../load/produce-load.ts';
import { withTopic, type Topic } from '../load/topic.ts';
import { percentile, sum } from '../statistics.ts';
import type { Target } from '../target.ts';
import { untilQuiet } from '../usage.ts';
import { partitionsOf, withCluster } from '../with-cluster.ts';
import type { Figures, Workload } from '../workload.ts';

const ROUNDS = 3;
/** Three new processes take this long to compile their hot paths and grow their journals. */
const WARM_UP_SECONDS = 12;
const ROUND_LIMIT_BYTES = 2e9;
const STEADY_SECONDS = 60;

const durable = { partitionCount: 6, connectionCount: 6, requestsInFlight: 5, isIdempotent: true };
const ordinary = { ...durable, recordsPerBatch: 150, valueBytes: 100 };

export const replicationWorkloads: readonly Workload[] = [
  costWorkload('replicated-100B', ordinary),
  costWorkload('replicated-10KB', { ...durable, recordsPerBatch: 10, valueBytes: 10_000 }),
  costWorkload('replicated-500B-unbatched', { ...durable, connectionCount: 24, recordsPerBatch: 1, valueBytes: 500 }),
  { name: 'replicated-minute', isMillraceOnly: true, isLong: true, run: countElections },
];

/** Sets three replicas against one, both on the same three brokers and on a broker that is alone. */
function costWorkload(name: string, shape: ProduceShape): Workload {
  async function throughputOf(target: Target, replicationFactor: number, seconds: number): Promise<Figures> {
    const { throughput } = await withTopic(target, { ...shape, replicationFactor }, async (topic) => {
      await untilQuiet(target.pids);
      return produceAndCheck(topic, shape, seconds, ROUND_LIMIT_BYTES);
    });
    await untilQuiet(target.pids);
    return throughput;
  }

  async function round(cluster: Target, loneBroker: Target, seconds: number): Promise<Figures> {
    const replicated = await throughputOf(cluster, 3, seconds);
    const costAgainst = ({ 'records/CPU-s': rate }: Figures): number | undefined =>
      rate && rate / replicated['records/CPU-s']!;
    return {
      ...replicated,
      'CPU ÷ that of 1 replica': costAgainst(await throughputOf(cluster, 1, seconds)),
      'CPU ÷ that of a lone broker': costAgainst(await throughputOf(loneBroker, 1, seconds)),
    };
  }

  const run: Workload['run'] = (loneBroker, seconds) =>
    withCluster(async (_, cluster) => {
      await round(cluster, loneBroker, WARM_UP_SECONDS);
      const rounds: Figures[] = [];
      while (rounds.length < ROUNDS) rounds.push(await round(cluster, loneBroker, seconds));
      return medians(rounds);
    });
  return { name, isMillraceOnly: true, isLong: true, run };
}

function countElections(): Promise<Figures> {
  const shape = { ...ordinary, configs: { 'segment.bytes': 2 ** 26, 'retention.bytes': 2 ** 26 } };
  return withCluster(({ nodes }, target) =>
    withTopic(target, shape, async (topic) => {
      const epochs = async (): Promise<{ quorum: number; leaders: number }> => ({
        quorum: Math.max(...(await Promise.all(nodes.map((node) => node.metric('millrace_quorum_epoch'))))),
        leaders: sum((await partitionsOf(target, topic.name)).map(({ leaderEpoch }) => leaderEpoch)),
      });
      const before = await epochs();
      const { throughput, recordsBySecond, latenciesMs } = await produceAndCheck(
        topic,
        shape,
        STEADY_SECONDS,
        Infinity,
      );
      const after = await epochs();
      return {
        ...throughput,
        'worst second, records/s': percentile(recordsBySecond, 0),
        'acknowledged p99, ms': percentile(latenciesMs, 99),
        'leader elections': after.leaders - before.leaders,
        'quorum elections': after.quorum - before.quorum,
      };
    }),
  );
}

async function produceAndCheck(topic: Topic, shape: ProduceShape, seconds: number, bytes: number): Promise<Produced> {
  const produced = await produce(destinationOf(topic), shape, { seconds, bytes });
  await expectStored(topic, shape, produced.recordCounts);
  return produced;
}
