import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionError, ErrorCode } from '@millrace/protocol';
import type { NodeProcess, ProcessCluster } from '@millrace/testing';
import { expect, onTestFinished } from 'vitest';
import { Client, eventually, KIB, range, recordsOf, type Settings } from '../broker/client.ts';
import type { Program } from '../clients/drivers/program.ts';
import { startPython } from '../clients/drivers/python.ts';
import { Admin } from '../cluster/admin.ts';
import { expectIdentical, plannedCluster, untilFormed } from '../cluster/fixtures.ts';
import { Ledger } from './ledger.ts';

interface Delivery {
  readonly key: string;
  readonly partition: number;
  /** Null where librdkafka took the success of a later batch as proof of this one. */
  readonly offset: number | null;
  readonly error: string | null;
}

const TOPIC = 'load';
/** Each node is the first choice of two partitions, which have different heirs. */
const REPLICAS = ['123', '231', '312', '132', '213', '321'].map((ids) => Array.from(ids, Number));
const PARTITIONS = range(0, REPLICAS.length);
const SEGMENT_BYTES = 128 * KIB;
const READ_PAUSE_MS = 30;

/** Three nodes, librdkafka writing to them with idempotence and acks=all, and a reader at each that notes all it sees. */
export class ClusterLoad {
  readonly cluster: ProcessCluster;
  readonly #producer: Program<Delivery>;
  /** For each node and partition. */
  readonly #seen = new Map<NodeProcess, Ledger[]>();
  readonly #readers: Promise<void>[];
  #isOver = false;

  static async start(brokerSettings: Settings, clientSettings: Settings): Promise<ClusterLoad> {
    const cluster = await plannedCluster(brokerSettings, { hasProxies: true });
    await cluster.start();
    await untilFormed(cluster);
    await new Admin(cluster.node(1)).createTopic(TOPIC, REPLICAS, { 'segment.bytes': SEGMENT_BYTES });
    const load = new ClusterLoad(cluster, { 'batch.size': SEGMENT_BYTES / 4, ...clientSettings });
    await load.progress();
    return load;
  }

  private constructor(cluster: ProcessCluster, settings: Settings) {
    this.cluster = cluster;
    const address = cluster.nodes.map((node) => node.address).join(',');
    this.#producer = startPython('librdkafka.py', 'load', {
      address,
      topic: TOPIC,
      partitions: REPLICAS.length,
      settings,
    });
    this.#readers = cluster.nodes.map((node) => this.#keepReading(node));
    onTestFinished(() => void (this.#isOver = true));
  }

  /** Waits until each partition has acknowledged more records than can have been answered already. */
  async progress(): Promise<void> {
    const { lines } = this.#producer;
    for (let round = 0; round < 3; round++) {
      const from = lines.length;
      await eventually(() =>
        expect(new Set(lines.slice(from).map(({ partition }) => partition)).size).toBe(REPLICAS.length),
      );
    }
  }

  /** Waits until the others have taken all of the node's partitions, and are written to. */
  async progressWithout(node: NodeProcess): Promise<void> {
    const others = this.cluster.others(node);
    for (const other of others) await this.#untilInSync(other, others);
    await this.progress();
  }

  /** Waits until every replica is in sync, and gives each node its partitions back. */
  async recovery(): Promise<void> {
    const { nodes } = this.cluster;
    await untilFormed(this.cluster);
    for (const node of nodes) await this.#untilInSync(node, nodes);
    await new Admin(nodes[0]!).elect(TOPIC, 'preferred', PARTITIONS);
    await this.progress();
  }

  /** Ends the load, and checks all that was acknowledged to the producer or shown to a reader. */
  async expectNothingLost(): Promise<void> {
    await this.recovery();
    const deliveries = await this.#producer.finish();
    this.#isOver = true;
    await Promise.all(this.#readers);
    expect(new Set(deliveries.map(({ error }) => error))).toEqual(new Set([null]));

    const { nodes } = this.cluster;
    for (const { partitionIndex, leaderId } of await new Admin(nodes[0]!).partitions(TOPIC)) {
      const own = deliveries.filter(({ partition }) => partition === partitionIndex);
      const acknowledged = new Ledger();
      for (const { offset, key } of own) if (offset !== null) acknowledged.acknowledge(offset, key, key);
      const records = await (await Client.of(this.cluster.node(leaderId))).consume(TOPIC, 0, partitionIndex);
      for (const ledger of [acknowledged, ...nodes.map((node) => this.#seen.get(node)![partitionIndex]!)]) {
        expect(ledger.faultsIn(records, 0), `partition ${partitionIndex}`).toEqual([]);
      }
      expect(records.map(({ key }) => String(key)).sort()).toEqual(own.map(({ key }) => key).sort());
      await expectIdentical(nodes, TOPIC, partitionIndex);
    }
    expect(this.cluster.log).not.toMatch(/"level":"(error|fatal)"/);
  }

  async #untilInSync(asked: NodeProcess, nodes: readonly NodeProcess[]): Promise<void> {
    const isrs = PARTITIONS.map(() => nodes.map(({ nodeId }) => nodeId));
    await eventually(async () =>
      expect((await new Admin(asked).partitions(TOPIC)).map(({ isrNodes }) => isrNodes)).toEqual(isrs),
    );
  }

  async #keepReading(node: NodeProcess): Promise<void> {
    const ledgers = PARTITIONS.map(() => new Ledger());
    const offsets = PARTITIONS.map(() => 0);
    this.#seen.set(node, ledgers);
    for (let client: Client | undefined; !this.#isOver; await sleep(READ_PAUSE_MS)) {
      try {
        client ??= await Client.of(node);
        for (const partition of PARTITIONS) {
          const fetched = await client.fetch(TOPIC, { partition, fetchOffset: offsets[partition]! });
          for (const { offset, key } of fetched.errorCode === ErrorCode.None ? recordsOf(fetched) : []) {
            ledgers[partition]!.acknowledge(offset, String(key), String(key));
            offsets[partition] = offset + 1;
          }
        }
      } catch (error) {
        if (!(error instanceof ConnectionError)) throw error;
        client = undefined;
      }
    }
  }
}
