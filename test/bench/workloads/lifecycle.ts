import { setTimeout as sleep } from 'node:timers/promises';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { withCleanUp } from '../clean-up.ts';
import { expectStored } from '../load/expect-stored.ts';
import { fill } from '../load/fill.ts';
import { createTopic, endOffsetsOf } from '../load/topic.ts';
import { times } from '../statistics.ts';
import { targetOf } from '../target.ts';
import { untilQuiet, UsageMeter } from '../usage.ts';
import type { Figures, Workload } from '../workload.ts';

const TOPIC_COUNT = 10;
const PARTITIONS_PER_TOPIC = 1000;
const STORED_BYTES = 5e9;
const BATCH = { recordsPerBatch: 32, valueBytes: 500 };
const EMPTY_IDLE_MS = 1000;
const LOADED_IDLE_MS = 10_000;

export const lifecycleWorkloads: readonly Workload[] = [
  { name: 'lifecycle-empty', isMillraceOnly: true, run: () => withOwnBroker(startEmpty) },
  { name: 'lifecycle-10000-partitions', isMillraceOnly: true, isLong: true, run: () => withOwnBroker(restartLoaded) },
];

async function withOwnBroker(work: (broker: BrokerProcess, readyMs: number) => Promise<Figures>): Promise<Figures> {
  const startMs = performance.now();
  const broker = await startBrokerProcess({}, { forBenchmark: true });
  return withCleanUp(
    () => broker.close(),
    () => work(broker, performance.now() - startMs),
  );
}

async function startEmpty({ pid }: BrokerProcess, readyMs: number): Promise<Figures> {
  const meter = new UsageMeter([pid]);
  await sleep(EMPTY_IDLE_MS);
  return { 'ready, ms': readyMs, 'idle memory, MB': meter.stop().peakMegabytes };
}

async function restartLoaded(broker: BrokerProcess): Promise<Figures> {
  const target = targetOf(broker);
  const topics = await Promise.all(
    times(TOPIC_COUNT, () => createTopic(target, { partitionCount: PARTITIONS_PER_TOPIC })),
  );
  const filled = await Promise.all(topics.map((topic) => fill(topic, BATCH, STORED_BYTES / TOPIC_COUNT)));

  /** "Serving" is when every partition has told its end offset, so that work put off until after "ready" shows. */
  async function restartAfter(signal: NodeJS.Signals): Promise<Figures> {
    const signalledAtMs = performance.now();
    await broker.stop(signal);
    const stoppedAtMs = performance.now();
    await broker.start();
    const readyAtMs = performance.now();
    await Promise.all(topics.map(endOffsetsOf));
    const servingAtMs = performance.now();
    for (const [index, topic] of topics.entries()) await expectStored(topic, BATCH, filled[index]!.recordCounts);
    return {
      [`exit on ${signal}, ms`]: stoppedAtMs - signalledAtMs,
      [`ready after ${signal}, ms`]: readyAtMs - stoppedAtMs,
      [`serving after ${signal}, ms`]: servingAtMs - stoppedAtMs,
    };
  }

  const restarts = { ...(await restartAfter('SIGKILL')), ...(await restartAfter('SIGTERM')) };
  // Once more, as reading back every partition leaves garbage that an idle broker would not have.
  await broker.restart();
  await untilQuiet([broker.pid]);
  const meter = new UsageMeter([broker.pid]);
  await sleep(LOADED_IDLE_MS);
  const { seconds, cpuSeconds, peakMegabytes } = meter.stop();
  return {
    ...restarts,
    'idle CPU, % of a core': cpuSeconds && (100 * cpuSeconds) / seconds,
    'idle memory, MB': peakMegabytes,
  };
}
