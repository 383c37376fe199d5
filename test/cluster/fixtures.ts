import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { batchesIn, type Batch } from '@millrace/records';
import { ProcessCluster, type BrokerProcess, type ClusterOptions } from '@millrace/testing';
import { afterAll, beforeEach, expect, onTestFinished } from 'vitest';
import { batchOf, Client, eventually, valuesOf, type Settings } from '../broker/client.ts';
import { Admin, SUCCESS } from './admin.ts';

/** Nodes that end with the test, and are not started yet. */
export async function plannedCluster(properties?: Settings, options?: ClusterOptions): Promise<ProcessCluster> {
  const cluster = await ProcessCluster.plan(properties, options);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(cluster.log);
    await cluster.close();
  });
  return cluster;
}

/** For all the tests of a file. Each begins with every node in its place, and must leave them running. */
export async function sharedCluster(properties?: Settings, options?: ClusterOptions): Promise<ProcessCluster> {
  const cluster = await ProcessCluster.plan(properties, options);
  let started: Promise<void> | undefined;
  afterAll(() => cluster.close());
  beforeEach(async ({ onTestFailed }) => {
    onTestFailed(() => console.error(cluster.log));
    cluster.links.heal();
    await (started ??= cluster.start());
    await untilFormed(cluster);
  });
  return cluster;
}

export async function untilFormed({ brokers }: ProcessCluster): Promise<void> {
  const ids = brokers.map(({ nodeId }) => nodeId);
  for (const broker of brokers) await eventually(async () => expect(await new Admin(broker).brokerIds()).toEqual(ids));
}

/** Appends one batch to the first partition, as soon as the broker knows that it leads. */
export async function write(leader: BrokerProcess, topic: string, values: string[], acks = -1): Promise<void> {
  const client = await Client.of(leader);
  await eventually(async () => expect(await client.listOffset(topic, -1)).toMatchObject(SUCCESS));
  expect(await client.produce(topic, batchOf(values), { acks })).toMatchObject(SUCCESS);
  await client.connection.close();
}

export async function expectValues(broker: BrokerProcess, topic: string, values: string[]): Promise<void> {
  const client = await Client.of(broker);
  await eventually(async () => expect(valuesOf(await client.consume(topic))).toEqual(values));
  await client.connection.close();
}

/** What the broker's segment files hold. A segment ends where the next starts, as a truncated one is cut only later. */
export function batchesOnDisk({ dataDir }: BrokerProcess, topic: string, partition = 0): Batch[] {
  const folder = join(dataDir, `${topic}-${partition}`);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.log')) : [];
  return names.sort().flatMap((name, index) => {
    const endOffset = Number.parseFloat(names[index + 1] ?? 'Infinity');
    return [...batchesIn(readFileSync(join(folder, name)))].filter(({ baseOffset }) => baseOffset < endOffset);
  });
}

/** Waits until the brokers hold the same batches, byte for byte, and at least one. */
export async function expectIdentical(brokers: readonly BrokerProcess[], topic: string, partition = 0): Promise<void> {
  const describe = ({ baseOffset, bytes }: Batch): string =>
    `${baseOffset}: ${createHash('sha1').update(bytes).digest('hex')}`;
  await eventually(() => {
    const [first, ...others] = brokers.map((broker) => batchesOnDisk(broker, topic, partition).map(describe));
    expect(first).not.toEqual([]);
    for (const other of others) expect(other).toEqual(first);
  });
}
