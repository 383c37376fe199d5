import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { destinationOf, type Destination } from '../load/destination.ts';
import { expectStored } from '../load/expect-stored.ts';
import { decodeFetched, fetchFrame } from '../load/fetch-request.ts';
import { ProduceRequest } from '../load/produce-request.ts';
import { batchOf } from '../load/records.ts';
import { SYNCED, withTopic, type Topic, type TopicShape } from '../load/topic.ts';
import { Wire } from '../load/wire.ts';
import type { CopyMode } from '../plain-copy/server.ts';
import { withPlainCopy } from '../plain-copy/with-plain-copy.ts';
import { percentile } from '../statistics.ts';
import type { Figures, Workload } from '../workload.ts';

const ONE_RECORD = { recordsPerBatch: 1, valueBytes: 500 };
/** Between records, so that the consumer's fetch is already waiting at the broker. */
const PAUSE_MS = 1;

export const latencyWorkloads: readonly Workload[] = [
  workload('latency-durable', { partitionCount: 1, configs: SYNCED }, 'sync'),
  workload('latency-stock', { partitionCount: 1 }, 'store'),
];

function workload(name: string, topicShape: TopicShape, copyMode: CopyMode): Workload {
  return {
    name,
    run: (target, seconds) =>
      withTopic(target, topicShape, async (topic) => {
        const consumer = await Wire.open(target.addresses[0]);
        const deliver = (offset: number): Promise<number> => awaitRecord(consumer, topic, offset);
        const timed = await timeRecords(destinationOf(topic), seconds, deliver).finally(() => consumer.close());
        await expectStored(topic, ONE_RECORD, [timed.recordCount]);
        return timed.figures;
      }),
    runPlainCopy: (seconds) =>
      withPlainCopy(copyMode, async (copy) => {
        const timed = await timeRecords(copy, seconds);
        copy.expectStored(timed.sentBytes);
        return timed.figures;
      }),
  };
}

/** Sends one record at a time with acks=all. `deliver` resolves to the time at which a consumer had it. */
async function timeRecords(
  destination: Destination,
  seconds: number,
  deliver?: (offset: number) => Promise<number>,
): Promise<{ figures: Figures; recordCount: number; sentBytes: number }> {
  const batch = batchOf(ONE_RECORD, await destination.newProducer());
  const request = new ProduceRequest(destination.topicName, [0], batch, -1);
  const producer = await Wire.open(destination.target.addresses[0]);
  const acknowledgedMs: number[] = [];
  const consumedMs: number[] = [];
  let sentBytes = 0;

  async function sendAfterPause(frame: Buffer): Promise<number> {
    await sleep(PAUSE_MS);
    const sentAtMs = performance.now();
    acknowledgedMs.push((await answeredAtMs(producer, frame, destination.checkResponse)) - sentAtMs);
    sentBytes += frame.length;
    return sentAtMs;
  }

  try {
    for (let offset = 0, endMs = performance.now() + seconds * 1000; performance.now() < endMs; offset++) {
      const [consumedAtMs, sentAtMs] = await Promise.all([deliver?.(offset), sendAfterPause(request.frameAt(offset))]);
      if (consumedAtMs) consumedMs.push(consumedAtMs - sentAtMs);
    }
  } finally {
    producer.close();
  }
  const figures = {
    'acknowledged p50, ms': percentile(acknowledgedMs, 50),
    'acknowledged p99, ms': percentile(acknowledgedMs, 99),
    'consumed p50, ms': percentile(consumedMs, 50),
    'consumed p99, ms': percentile(consumedMs, 99),
  };
  return { figures, recordCount: acknowledgedMs.length, sentBytes };
}

function awaitRecord(consumer: Wire, topic: Topic, fetchOffset: number): Promise<number> {
  return answeredAtMs(consumer, fetchFrame(topic, [{ partition: 0, fetchOffset }], 2 ** 20), (response) => {
    assert.equal(decodeFetched(response).get(0)?.[0]?.baseOffset, fetchOffset, 'The consumer missed its record.');
  });
}

async function answeredAtMs(wire: Wire, request: Buffer, check: (response: Buffer) => void): Promise<number> {
  let atMs = 0;
  wire.send(request);
  await wire.receiveUntil((response) => {
    atMs = performance.now();
    check(response);
    return true;
  });
  return atMs;
}
