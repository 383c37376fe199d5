import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateTopics, ErrorCode } from '@millrace/protocol';
import { batchesIn, type Batch } from '@millrace/records';
import { startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { expect, onTestFinished } from 'vitest';
import type { KeyedRecord } from './scenario.ts';

export const TOPIC = 'orders';

/** A broker that lasts as long as the test. */
export async function brokerWithTopic({ partitions, properties }: Setup): Promise<BrokerProcess> {
  const broker = await startBrokerProcess(properties);
  onTestFinished(() => broker.close());

  const connection = await broker.connect();
  const topic = { name: TOPIC, numPartitions: partitions, replicationFactor: 1, assignments: [], configs: [] };
  const { topics } = await connection.send(CreateTopics, 7, { topics: [topic], timeoutMs: 10_000 });
  await connection.close();
  expect(topics).toMatchObject([{ errorCode: ErrorCode.None }]);
  return broker;
}

interface Setup {
  readonly partitions: number;
  readonly properties?: Record<string, string>;
}

/** Each value shrinks even alone, since some clients send a batch uncompressed when that is smaller. */
export function numberedRecords(label: string, count: number): KeyedRecord[] {
  return Array.from({ length: count }, (_, index) => ({
    key: `clé-${index % 20}`,
    value: `${label} ${index}${' mill'.repeat(100)}`,
  }));
}

/** The batches in the topic's segment files. */
export function storedBatches({ dataDir }: BrokerProcess): Batch[] {
  return readdirSync(dataDir, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.startsWith(`${TOPIC}-`) && path.endsWith('.log'))
    .sort()
    .flatMap((path) => [...batchesIn(readFileSync(join(dataDir, path)))]);
}
