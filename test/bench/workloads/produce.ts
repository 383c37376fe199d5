import { destinationOf } from '../load/destination.ts';
import { expectStored } from '../load/expect-stored.ts';
import { produce, type Limit, type Produced, type ProduceShape } from '../load/produce-load.ts';
import { SYNCED, withTopic } from '../load/topic.ts';
import { withPlainCopy } from '../plain-copy/with-plain-copy.ts';
import { percentile } from '../statistics.ts';
import type { Figures, Workload } from '../workload.ts';

const ROUND_LIMIT_BYTES = 3e9;
const LONG_LIMIT_BYTES = 6e9;
const LONG_ROUNDS = 15;

const pipelined = { partitionCount: 6, connectionCount: 6, requestsInFlight: 5 };
const mediumBatches = { ...pipelined, recordsPerBatch: 64, valueBytes: 500 };
const singleRecords = { ...pipelined, connectionCount: 24, recordsPerBatch: 1, valueBytes: 500 };
const scattered = { ...mediumBatches, partitionCount: 240, partitionsPerRequest: 40, recordsPerBatch: 4 };
const durable = { isIdempotent: true, configs: SYNCED };
const retained = { 'segment.bytes': 2 ** 27, 'retention.bytes': 2 ** 28 };

export const produceWorkloads: readonly Workload[] = [
  workload('produce-10B', { ...pipelined, recordsPerBatch: 1000, valueBytes: 10 }),
  workload('produce-500B', mediumBatches),
  workload('produce-500B-unbatched', singleRecords),
  workload('produce-10KB', { ...pipelined, recordsPerBatch: 10, valueBytes: 10_000 }),
  workload('produce-1MB', { ...pipelined, requestsInFlight: 2, recordsPerBatch: 1, valueBytes: 1_000_000 }),
  workload('produce-20-headers', { ...mediumBatches, valueBytes: 50, headerCount: 20 }),
  workload('produce-snappy', { ...mediumBatches, compression: 'snappy' }),
  workload('produce-zstd', { ...mediumBatches, compression: 'zstd' }),
  workload('connections-2000', { ...singleRecords, connectionCount: 2000, requestsInFlight: 1 }),
  workload('durable-500B', { ...mediumBatches, ...durable }),
  workload('durable-500B-unbatched', { ...singleRecords, ...durable }),
  workload('durable-240-partitions', { ...scattered, ...durable }),
  // With stock settings Millrace still syncs, and the yardstick does not.
  workload('stock-500B', { ...mediumBatches, isIdempotent: true }),
  workload('stock-500B-unbatched', { ...singleRecords, isIdempotent: true }),
  longWorkload('durable-long', { ...mediumBatches, ...durable, configs: { ...SYNCED, ...retained } }),
];

function workload(name: string, shape: ProduceShape): Workload {
  const limitOf = (seconds: number): Limit => ({ seconds, bytes: ROUND_LIMIT_BYTES });
  return { name, ...rounds(shape, limitOf, ({ throughput }) => throughput) };
}

function longWorkload(name: string, shape: ProduceShape): Workload {
  const limitOf = (seconds: number): Limit => ({ seconds: LONG_ROUNDS * seconds, bytes: LONG_LIMIT_BYTES });
  const figuresOf = ({ throughput, recordsBySecond, latenciesMs, sentBytes }: Produced): Figures => ({
    ...throughput,
    'worst second, records/s': percentile(recordsBySecond, 0),
    'acknowledged p99, ms': percentile(latenciesMs, 99),
    'written, GB': sentBytes / 1e9,
  });
  return { name, isLong: true, ...rounds(shape, limitOf, figuresOf) };
}

function rounds(
  shape: ProduceShape,
  limitOf: (seconds: number) => Limit,
  figuresOf: (produced: Produced) => Figures,
): Pick<Workload, 'run' | 'runPlainCopy'> {
  return {
    run: (target, seconds) =>
      withTopic(target, shape, async (topic) => {
        const produced = await produce(destinationOf(topic), shape, limitOf(seconds));
        await expectStored(topic, shape, produced.recordCounts);
        return figuresOf(produced);
      }),
    runPlainCopy: (seconds) =>
      withPlainCopy(shape.configs?.['flush.messages'] ? 'sync' : 'store', async (copy) => {
        const produced = await produce(copy, shape, limitOf(seconds));
        copy.expectStored(produced.sentBytes);
        return figuresOf(produced);
      }),
  };
}
