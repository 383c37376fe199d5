import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { decodeFetched, fetchFrame } from '../load/fetch-request.ts';
import { fill } from '../load/fill.ts';
import { batchOf, type BatchShape } from '../load/records.ts';
import { withTopic, type Topic, type TopicShape } from '../load/topic.ts';
import { Wire } from '../load/wire.ts';
import { withPlainCopy } from '../plain-copy/with-plain-copy.ts';
import { sum, times } from '../statistics.ts';
import type { Target } from '../target.ts';
import { UsageMeter } from '../usage.ts';
import type { Figures, Workload } from '../workload.ts';

interface FetchShape extends BatchShape, TopicShape {
  readonly partitionMaxBytes: number;
}

/** Reads its share of the backlog over and over. */
interface Reader {
  nextRequest(): Buffer;
  countRecords(response: Buffer): number;
}

const BACKLOG_BYTES = 200e6;
const READER_COUNT = 4;

export const fetchWorkloads: readonly Workload[] = [
  workload('fetch-catch-up', { partitionCount: 8, recordsPerBatch: 64, valueBytes: 500, partitionMaxBytes: 2 ** 20 }),
  workload('fetch-1000-partitions', {
    partitionCount: 1000,
    recordsPerBatch: 8,
    valueBytes: 500,
    partitionMaxBytes: 2 ** 14,
  }),
];

function workload(name: string, shape: FetchShape): Workload {
  return {
    name,
    run: (target, seconds) =>
      withTopic(target, shape, async (topic) => {
        const { recordCounts } = await fill(topic, shape, BACKLOG_BYTES);
        return read(target, seconds, (index) => topicReader(topic, shape, recordCounts, index));
      }),
    runPlainCopy: (seconds) =>
      withPlainCopy('serve', ({ target, path }) => {
        const { bytes } = batchOf(shape);
        appendFileSync(path, Buffer.alloc(BACKLOG_BYTES, bytes), { flush: true });
        return read(target, seconds, (index) => fileReader(shape, bytes.length, index));
      }),
  };
}

async function read(target: Target, seconds: number, newReader: (index: number) => Reader): Promise<Figures> {
  const wires = await Promise.all(times(READER_COUNT, () => Wire.open(target.addresses[0])));
  const meter = new UsageMeter(target.pids);
  const endMs = performance.now() + seconds * 1000;

  async function drain(wire: Wire, reader: Reader): Promise<number> {
    let recordCount = 0;
    wire.send(reader.nextRequest());
    await wire.receiveUntil((response) => {
      recordCount += reader.countRecords(response);
      const isOver = performance.now() >= endMs;
      if (!isOver) wire.send(reader.nextRequest());
      return isOver;
    });
    return recordCount;
  }

  try {
    return meter.throughput(sum(await Promise.all(wires.map((wire, index) => drain(wire, newReader(index))))));
  } finally {
    for (const wire of wires) wire.close();
  }
}

function topicReader(topic: Topic, shape: FetchShape, endOffsets: readonly number[], index: number): Reader {
  const share = topic.partitionCount / READER_COUNT;
  const positions = times(share, (at) => ({ partition: index * share + at, fetchOffset: 0 }));
  return {
    nextRequest: () => fetchFrame(topic, positions, shape.partitionMaxBytes),
    countRecords(response) {
      const fetched = decodeFetched(response);
      let recordCount = 0;
      for (const position of positions) {
        for (const batch of fetched.get(position.partition) ?? []) {
          assert.equal(batch.baseOffset, position.fetchOffset, 'A fetch skipped or repeated records.');
          position.fetchOffset = batch.nextOffset % endOffsets[position.partition]!;
          recordCount += batch.recordCount;
        }
      }
      return recordCount;
    },
  };
}

/** Asks for as many bytes at a time as a fetch may return. */
function fileReader(shape: FetchShape, batchBytes: number, index: number): Reader {
  const shareBytes = BACKLOG_BYTES / READER_COUNT;
  const length = (shape.partitionMaxBytes * shape.partitionCount) / READER_COUNT;
  const request = Buffer.alloc(8);
  let readBytes = 0;
  return {
    nextRequest() {
      request.writeUInt32BE(index * shareBytes + (readBytes % shareBytes), 0);
      request.writeUInt32BE(length, 4);
      return request;
    },
    countRecords(response) {
      readBytes += response.length;
      return (response.length / batchBytes) * shape.recordsPerBatch;
    },
  };
}
