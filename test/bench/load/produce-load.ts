import { times } from '../statistics.ts';
import { UsageMeter } from '../usage.ts';
import type { Figures } from '../workload.ts';
import type { Destination } from './destination.ts';
import { ProduceRequest } from './produce-request.ts';
import { batchOf, type BatchShape } from './records.ts';
import type { TopicShape } from './topic.ts';
import { Wire } from './wire.ts';

export interface ProduceShape extends BatchShape, TopicShape {
  readonly connectionCount: number;
  readonly requestsInFlight: number;
  readonly partitionsPerRequest?: number;
  /** acks=all with a producer id for each connection, in place of acks=1 without. */
  readonly isIdempotent?: boolean;
}

/** The load ends at whichever comes first. */
export interface Limit {
  readonly seconds: number;
  readonly bytes: number;
}

export interface Produced {
  readonly throughput: Figures;
  readonly sentBytes: number;
  /** Acknowledged records, by partition. */
  readonly recordCounts: readonly number[];
  readonly latenciesMs: readonly number[];
  /** Leaves out the last second, which is cut short. */
  readonly recordsBySecond: readonly number[];
}

interface Producer {
  readonly wire: Wire;
  readonly partitions: readonly number[];
  /** One for each request in flight. */
  readonly requests: readonly ProduceRequest[];
}

/** Keeps every connection's window full until the limit, then waits for the remaining acknowledgements. */
export async function produce(destination: Destination, shape: ProduceShape, limit: Limit): Promise<Produced> {
  const producers = await openProducers(destination, shape);
  const { recordsPerBatch, requestsInFlight, partitionsPerRequest = 1 } = shape;
  const recordsPerRequest = recordsPerBatch * partitionsPerRequest;
  const recordCounts = times(shape.partitionCount, () => 0);
  const latenciesMs: number[] = [];
  const recordsBySecond: number[] = [];
  let sentBytes = 0;
  const meter = new UsageMeter(destination.target.pids);
  const startMs = performance.now();

  async function saturate({ wire, partitions, requests }: Producer): Promise<void> {
    const sentAtMs = new Float64Array(requestsInFlight);
    let [sent, acknowledged] = [0, 0];

    function send(nowMs: number): void {
      const frame = requests[sent % requestsInFlight]!.frameAt(sent * recordsPerBatch);
      sentAtMs[sent++ % requestsInFlight] = nowMs;
      sentBytes += frame.length;
      wire.send(frame);
    }

    while (sent < requestsInFlight) send(performance.now());
    await wire.receiveUntil((frame) => {
      destination.checkResponse(frame);
      const nowMs = performance.now();
      const seconds = (nowMs - startMs) / 1000;
      latenciesMs.push(nowMs - sentAtMs[acknowledged++ % requestsInFlight]!);
      while (recordsBySecond.length <= seconds) recordsBySecond.push(0);
      recordsBySecond[Math.floor(seconds)]! += recordsPerRequest;
      if (seconds < limit.seconds && sentBytes < limit.bytes) send(nowMs);
      return acknowledged === sent;
    });
    for (const partition of partitions) recordCounts[partition]! += acknowledged * recordsPerBatch;
  }

  try {
    await Promise.all(producers.map(saturate));
    const throughput = meter.throughput(latenciesMs.length * recordsPerRequest);
    return { throughput, sentBytes, recordCounts, latenciesMs, recordsBySecond: recordsBySecond.slice(0, -1) };
  } finally {
    for (const { wire } of producers) wire.close();
  }
}

async function openProducers(destination: Destination, shape: ProduceShape): Promise<Producer[]> {
  const { partitionCount, partitionsPerRequest = 1, isIdempotent } = shape;
  const anonymousBatch = batchOf(shape);
  const producers: Producer[] = [];
  for (let index = 0; index < shape.connectionCount; index++) {
    const batch = isIdempotent ? batchOf(shape, await destination.newProducer()) : anonymousBatch;
    const partitions = times(partitionsPerRequest, (at) => (index * partitionsPerRequest + at) % partitionCount);
    const newRequest = (): ProduceRequest =>
      new ProduceRequest(destination.topicName, partitions, batch, isIdempotent ? -1 : 1);
    const wire = await Wire.open(destination.leaderOf(partitions[0]!));
    producers.push({ wire, partitions, requests: times(shape.requestsInFlight, newRequest) });
  }
  return producers;
}
