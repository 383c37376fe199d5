import {
  CreateTopics,
  DeleteTopics,
  ErrorCode,
  Fetch,
  FindCoordinator,
  ListOffsets,
  OffsetCommit,
  OffsetFetch,
  Produce,
  type Connection,
  type FetchResponse,
  type ListOffsetsResponse,
  type ProduceResponse,
  type RequestInput,
} from '@millrace/protocol';
import { batchesIn, buildBatch, readRecords, type BuildOptions, type LogRecord } from '@millrace/records';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { expect, onTestFinished, vi } from 'vitest';

export type Settings = Record<string, string | number | boolean>;
type FetchInput = RequestInput<typeof Fetch>;
type FetchOptions = Partial<Omit<FetchInput, 'topics'> & FetchInput['topics'][number]['partitions'][number]>;
export type Produced = ProduceResponse['responses'][number]['partitionResponses'][number];
export type Fetched = FetchResponse['responses'][number]['partitions'][number];
type Listed = ListOffsetsResponse['topics'][number]['partitions'][number];

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const LATEST = -1;
export const EARLIEST = -2;
export const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;
/** Longer than any test may run, so a fetch that waits for it must be ended by something else. */
export const FOR_EVER_MS = 600_000;

/** Single requests about one partition, which is the first unless given. */
export class Client {
  readonly connection: Connection;

  static async of(broker: BrokerProcess): Promise<Client> {
    return new Client(await broker.connect());
  }

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Resolves to the topic's id. */
  async createTopic(name: string, settings: Settings = {}, numPartitions = 1): Promise<string> {
    const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value: String(value) }));
    const topic = { name, numPartitions, replicationFactor: 1, assignments: [], configs };
    const { topics } = await this.connection.send(CreateTopics, 7, { topics: [topic] });
    expect(topics).toMatchObject([{ errorCode: ErrorCode.None }]);
    return topics[0]!.topicId;
  }

  async deleteTopic(name: string): Promise<void> {
    const { responses } = await this.connection.send(DeleteTopics, 5, { topicNames: [name], timeoutMs: 30_000 });
    expect(responses).toMatchObject([{ errorCode: ErrorCode.None }]);
  }

  async produce(
    topic: string,
    records: Buffer | null,
    { acks = -1, version = 11, partition = 0 } = {},
  ): Promise<Produced> {
    const { responses } = await this.connection.send(Produce, version, produceRequest(topic, records, acks, partition));
    return responses[0]!.partitionResponses[0]!;
  }

  async fetch(topic: string, options: FetchOptions = {}, version = 12): Promise<Fetched> {
    const { responses } = await this.connection.send(Fetch, version, fetchRequest(topic, options));
    return responses[0]!.partitions[0]!;
  }

  /** Every record from the offset to the high watermark. */
  async consume(topic: string, from = 0, partition = 0): Promise<LogRecord[]> {
    const parts: LogRecord[][] = [];
    for (let fetchOffset = from; ;) {
      const fetched = await this.fetch(topic, { fetchOffset, partition });
      expect(fetched.errorCode).toBe(ErrorCode.None);
      if (fetchOffset >= fetched.highWatermark) return parts.flat();
      parts.push(recordsOf(fetched).filter(({ offset }) => offset >= from));
      fetchOffset = [...batchesIn(fetched.records!)].at(-1)!.nextOffset;
    }
  }

  async listOffset(name: string, timestamp: number, { version = 9, currentLeaderEpoch = -1 } = {}): Promise<Listed> {
    const topics = [{ name, partitions: [{ partitionIndex: 0, currentLeaderEpoch, timestamp }] }];
    const response = await this.connection.send(ListOffsets, version, { replicaId: -1, isolationLevel: 0, topics });
    return response.topics[0]!.partitions[0]!;
  }

  async commit(groupId: string, name: string, offset: number, committedMetadata = ''): Promise<ErrorCode> {
    const topics = [{ name, partitions: [{ partitionIndex: 0, committedOffset: BigInt(offset), committedMetadata }] }];
    const response = await this.connection.send(OffsetCommit, 8, { groupId, memberId: '', topics });
    return response.topics[0]!.partitions[0]!.errorCode;
  }

  /** Waits for the group's coordinator to be ready. */
  committed(groupId: string, name: string): Promise<number> {
    return eventually(async () => {
      await this.connection.send(FindCoordinator, 0, { key: groupId });
      const response = await this.connection.send(OffsetFetch, 7, {
        groupId,
        topics: [{ name, partitionIndexes: [0] }],
      });
      expect(response.errorCode).toBe(ErrorCode.None);
      return Number(response.topics[0]!.partitions[0]!.committedOffset);
    });
  }
}

/** A broker that ends with the test. */
export async function ownBroker(
  ...parameters: Parameters<typeof startBrokerProcess>
): Promise<{ broker: BrokerProcess; client: Client }> {
  const broker = await startBrokerProcess(...parameters);
  onTestFinished(() => broker.close());
  return { broker, client: await Client.of(broker) };
}

export function eventually<Result>(check: () => Promise<Result> | Result): Promise<Result> {
  return vi.waitFor(check, { timeout: 45_000, interval: 10 });
}

export function batchOf(values: readonly (string | Buffer)[], options?: BuildOptions): Buffer {
  const timestamp = Date.now();
  return buildBatch(
    values.map((value) => ({ value: Buffer.from(value), timestamp })),
    options,
  ).bytes;
}

export function produceRequest(
  name: string,
  records: Buffer | null,
  acks = -1,
  index = 0,
): RequestInput<typeof Produce> {
  return { acks, timeoutMs: 30_000, topicData: [{ name, partitionData: [{ index, records }] }] };
}

export function fetchRequest(topic: string, options: FetchOptions = {}): FetchInput {
  const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 50 * MIB, ...options }];
  return { maxWaitMs: 0, minBytes: 1, ...options, topics: [{ topic, partitions }] };
}

export function recordsOf({ records }: Fetched): LogRecord[] {
  return [...batchesIn(records!)].flatMap((batch) => readRecords(batch, 64 * MIB));
}

export function valuesOf(records: readonly LogRecord[]): string[] {
  return records.map(({ value }) => String(value));
}

export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, index) => from + index);
}
