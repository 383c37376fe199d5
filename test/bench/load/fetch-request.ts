import { decodeResponse, Fetch, type FetchResponse, type RequestInput } from '@millrace/protocol';
import { batchesIn, type Batch } from '@millrace/records';
import { expectSuccess, type Topic } from './topic.ts';
import { frameOf } from './wire.ts';

export const FETCH_VERSION = 12;

export interface Position {
  readonly partition: number;
  fetchOffset: number;
}

export function fetchRequest(
  { name }: Topic,
  positions: readonly Position[],
  partitionMaxBytes: number,
): RequestInput<typeof Fetch> {
  const partitions = positions.map(({ partition, fetchOffset }) => ({ partition, fetchOffset, partitionMaxBytes }));
  return { maxWaitMs: 5000, minBytes: 1, maxBytes: 50 * 2 ** 20, topics: [{ topic: name, partitions }] };
}

export function fetchFrame(topic: Topic, positions: readonly Position[], partitionMaxBytes: number): Buffer {
  return frameOf(Fetch, FETCH_VERSION, fetchRequest(topic, positions, partitionMaxBytes));
}

export function decodeFetched(frame: Buffer): Map<number, Batch[]> {
  return batchesByPartition(decodeResponse(Fetch, FETCH_VERSION, frame).response);
}

export function batchesByPartition(response: FetchResponse): Map<number, Batch[]> {
  expectSuccess('Fetch', response);
  const batches = new Map<number, Batch[]>();
  for (const partition of response.responses.flatMap(({ partitions }) => partitions)) {
    expectSuccess('Fetch', partition);
    batches.set(partition.partitionIndex, partition.records ? [...batchesIn(partition.records)] : []);
  }
  return batches;
}
