import { sum } from '../statistics.ts';
import { destinationOf } from './destination.ts';
import { produce } from './produce-load.ts';
import type { BatchShape } from './records.ts';
import type { Topic } from './topic.ts';

export interface Filled {
  readonly recordCounts: readonly number[];
  readonly recordCount: number;
}

/** Spreads about `bytes` evenly over the partitions, with acks=all. */
export async function fill(topic: Topic, batchShape: BatchShape, bytes: number): Promise<Filled> {
  const { partitionCount } = topic;
  const shape = {
    ...batchShape,
    partitionCount,
    partitionsPerRequest: partitionCount,
    connectionCount: 1,
    requestsInFlight: 2,
    isIdempotent: true,
  };
  const { recordCounts } = await produce(destinationOf(topic), shape, { seconds: Infinity, bytes });
  return { recordCounts, recordCount: sum(recordCounts) };
}
