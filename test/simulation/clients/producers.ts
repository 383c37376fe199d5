import type { PeerConnection } from '@millrace/broker/node';
import { ErrorCode, errorName, InitProducerId, Produce, type RequestInput } from '@millrace/protocol';
import { buildBatch, type BuildOptions } from '@millrace/records';
import type { PartitionView } from '../checks/invariants.ts';
import { CLIENT_TIMEOUT_MS, unanswered, type Client } from './client.ts';

interface Outgoing {
  readonly values: readonly string[];
  readonly request: RequestInput<typeof Produce>;
}

const VERSION = 9;
const MAX_IN_FLIGHT = 5;
const RETRIABLE = new Set<ErrorCode>([
  ErrorCode.UnknownTopicOrPartition,
  ErrorCode.NotLeaderOrFollower,
  ErrorCode.NotEnoughReplicas,
  ErrorCode.NotEnoughReplicasAfterAppend,
  ErrorCode.RequestTimedOut,
]);

/** Writes to one partition with acks=all, pipelines, and retries until it is acknowledged. */
export class IdempotentProducer {
  readonly #client: Client;
  readonly #view: PartitionView;
  #unacknowledged: Outgoing[] = [];
  #producerId = -1;
  #nextSequence = 0;
  #link: { readonly brokerId: number; readonly connection: PeerConnection } | undefined;

  constructor(client: Client, view: PartitionView) {
    this.#client = client;
    this.#view = view;
  }

  /** Resolves when a batch that it made after the faults has been acknowledged. */
  async run(): Promise<void> {
    const client = this.#client;
    const { world } = client;
    for (let isLast = false; !isLast || this.#unacknowledged.length > 0;) {
      while (this.#producerId < 0) await this.#takeId();
      const count = isLast ? 0 : Math.ceil(world.spread(0.3, MAX_IN_FLIGHT));
      for (let added = 0; added < count && this.#unacknowledged.length < MAX_IN_FLIGHT; added++) {
        this.#addBatch();
        isLast = client.isFinishing;
      }
      await this.#sendAll();
      await (this.#unacknowledged.length > 0 ? client.backOff() : world.sleep(world.spread(20, 700)));
    }
  }

  async #takeId(): Promise<void> {
    const response = await this.#client.call(InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: 0 });
    if (response?.errorCode !== ErrorCode.None) return this.#client.backOff();
    this.#producerId = response.producerId;
    this.#nextSequence = 0;
  }

  #addBatch(): void {
    const { ledger, metadata } = this.#view;
    const options = { producerId: this.#producerId, producerEpoch: 0, baseSequence: this.#nextSequence };
    const batch = newBatch(this.#client, ledger.topic, metadata.index, -1, options);
    this.#nextSequence += batch.values.length;
    this.#unacknowledged.push(batch);
  }

  async #sendAll(): Promise<void> {
    const { world, clock } = this.#client;
    const connection = await this.#connectToLeader();
    if (!connection) return;
    const cancel = clock.after(CLIENT_TIMEOUT_MS, () => void connection.close());
    const isAtNewestLeader = this.#isAtNewestLeader();
    const answers = [];
    for (const batch of this.#unacknowledged) {
      answers.push({ batch, answer: connection.send(Produce, VERSION, batch.request).catch(unanswered) });
      if (world.random.chance(0.3)) await world.sleep(world.spread(1, 20));
    }
    for (const { batch, answer } of answers) {
      const result = (await answer)?.responses[0]!.partitionResponses[0];
      if (!result) this.#link = undefined;
      else if (isAtNewestLeader || result.errorCode === ErrorCode.None)
        this.#settle(batch, result.errorCode, result.baseOffset);
    }
    cancel();
  }

  #settle(batch: Outgoing, errorCode: ErrorCode, baseOffset: number): void {
    const { world } = this.#client;
    const { ledger } = this.#view;
    const isFirst = batch === this.#unacknowledged[0];
    if (errorCode === ErrorCode.None) {
      batch.values.forEach((value, index) => ledger.requireRecord('an acknowledgement', baseOffset + index, value));
      world.count('acknowledged batch');
      // Now and then it acts as if the answer had been lost.
      if (isFirst && world.random.chance(0.95)) this.#unacknowledged.shift();
    } else if (errorCode !== ErrorCode.OutOfOrderSequenceNumber) {
      if (!RETRIABLE.has(errorCode)) ledger.fail(`a producer was answered ${errorName(errorCode)}`);
    } else if (isFirst) {
      // Elsewhere, the batches that its sequence rests on may rightly be gone.
      if (ledger.topic === 'kept') ledger.fail(`producer ${this.#producerId} was told that it is out of order`);
      this.#unacknowledged = [];
      this.#producerId = -1;
    }
  }

  /** A leader that has been replaced unawares may refuse what its successor would take. */
  #isAtNewestLeader(): boolean {
    const { replicas, metadata } = this.#view;
    return replicas.get(this.#link!.brokerId)?.check.partition.leadership?.epoch === metadata.leaderEpoch;
  }

  async #connectToLeader(): Promise<PeerConnection | undefined> {
    const brokerId = this.#client.partition(this.#view.ledger.topic, this.#view.metadata.index)?.leaderId ?? -1;
    if (this.#link?.brokerId === brokerId) return this.#link.connection;
    void this.#link?.connection.close();
    const connection = brokerId < 0 ? undefined : await this.#client.connect(brokerId);
    this.#link = connection && { brokerId, connection };
    return connection;
  }
}

/** Writes with acks=1, and never retries. */
export async function produceUnsynced(client: Client, partitions: readonly [string, number][]): Promise<void> {
  const { world } = client;
  while (!client.isFinishing) {
    const [topic, index] = world.random.pick(partitions);
    const { request } = newBatch(client, topic, index, 1, {});
    const response = await client.call(Produce, VERSION, request, client.partition(topic, index)?.leaderId ?? -1);
    const isWritten = response?.responses[0]!.partitionResponses[0]!.errorCode === ErrorCode.None;
    await (isWritten ? world.sleep(world.spread(10, 300)) : client.backOff());
  }
}

function newBatch(
  { world, clock }: Client,
  name: string,
  index: number,
  acks: number,
  options: BuildOptions,
): Outgoing {
  const { random } = world;
  const values = Array.from({ length: 1 + random.below(3) }, () => {
    world.count('record');
    return `record ${world.counts['record']}`.padEnd(random.below(150));
  });
  const records = values.map((value) => ({
    key: Buffer.from(`key ${random.below(6)}`),
    value: Buffer.from(value),
    timestamp: clock.now(),
  }));
  const partitionData = [{ index, records: buildBatch(records, options).bytes }];
  return { values, request: { acks, timeoutMs: 400, topicData: [{ name, partitionData }] } };
}
