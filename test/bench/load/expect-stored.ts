import assert from 'node:assert/strict';
import { Fetch } from '@millrace/protocol';
import { readRecords } from '@millrace/records';
import type { Address } from '../target.ts';
import { batchesByPartition, FETCH_VERSION, fetchRequest, type Position } from './fetch-request.ts';
import { batchOf, valuesOf, type BatchShape } from './records.ts';
import { call, endOffsetsOf, type Topic } from './topic.ts';

const MAX_DECOMPRESSED_BYTES = 2 ** 24;

/** Each partition must end where its acknowledgements say, in a batch that reads back as it was sent. */
export async function expectStored(topic: Topic, shape: BatchShape, recordCounts: readonly number[]): Promise<void> {
  assert.deepEqual(await endOffsetsOf(topic), recordCounts, 'The end offsets differ from what was acknowledged.');

  const positions = recordCounts.map((count, partition) => ({ partition, fetchOffset: count - 1 }));
  for (const leader of new Set(topic.leaders)) {
    const led = positions.filter(({ partition }) => topic.leaders[partition] === leader);
    await expectBatchesAt(leader, topic, shape, led);
  }
}

async function expectBatchesAt(leader: Address, topic: Topic, shape: BatchShape, positions: Position[]): Promise<void> {
  const request = fetchRequest(topic, positions, 2 * batchOf(shape).size);
  const fetched = batchesByPartition(await call({ addresses: [leader] }, Fetch, FETCH_VERSION, request));
  const sent = Buffer.concat(valuesOf(shape.recordsPerBatch, shape.valueBytes));
  for (const { partition } of positions) {
    const batch = fetched.get(partition)?.[0];
    assert(batch?.hasValidCrc, `The last batch of partition ${partition} is missing or damaged.`);
    const stored = Buffer.concat(readRecords(batch, MAX_DECOMPRESSED_BYTES).map(({ value }) => value!));
    assert(stored.equals(sent), `The last batch of partition ${partition} differs from what was sent.`);
  }
}
