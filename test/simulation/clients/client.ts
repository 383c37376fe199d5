import { Peer, type Network, type PeerConnection } from '@millrace/broker/node';
import {
  ConnectionError,
  Metadata,
  type Api,
  type MetadataResponse,
  type RequestInput,
  type ResponseOf,
} from '@millrace/protocol';
import type { Endpoint } from '@millrace/service';
import { BROKER_PORT } from '../scenario.ts';
import { hostOf } from '../world/machine.ts';
import type { SimulatedNetwork } from '../world/network.ts';
import { Process } from '../world/process.ts';
import type { World } from '../world/world.ts';

type PartitionInfo = MetadataResponse['topics'][number]['partitions'][number];

export const CLIENT_HOST = 'client';
export const CLIENT_TIMEOUT_MS = 700;

/** What the simulated clients share: a way to the brokers, and what one of those last said about the partitions. */
export class Client {
  readonly world: World;
  readonly clock: Process;
  readonly brokerIds: readonly number[];
  /** Once it is set, the clients start nothing new. */
  isFinishing = false;
  readonly #network: Network;
  readonly #peers: Map<number, Peer>;
  #topics: MetadataResponse['topics'] = [];
  #isRefreshing = false;

  constructor(world: World, network: SimulatedNetwork, brokerIds: readonly number[]) {
    this.world = world;
    this.clock = new Process(world, CLIENT_HOST);
    this.brokerIds = brokerIds;
    this.#network = network.of(this.clock, { isNode: false });
    const environment = { network: this.#network, clock: this.clock };
    this.#peers = new Map(brokerIds.map((id) => [id, new Peer(endpointOf(id), environment)]));
  }

  partition(topic: string, index: number): PartitionInfo | undefined {
    return this.#topics.find(({ name }) => name === topic)?.partitions[index];
  }

  /** Undefined when no answer came. Without a broker's id, it asks any. */
  async call<A extends Api>(
    api: A,
    version: number,
    request: RequestInput<A>,
    brokerId = this.world.random.pick(this.brokerIds),
  ): Promise<ResponseOf<A> | undefined> {
    return this.#peers.get(brokerId)?.call(api, request, { version, timeoutMs: CLIENT_TIMEOUT_MS }).catch(unanswered);
  }

  async connect(brokerId: number): Promise<PeerConnection | undefined> {
    const connecting = new AbortController();
    const cancel = this.clock.after(CLIENT_TIMEOUT_MS, () => connecting.abort());
    return this.#network.connect(endpointOf(brokerId), connecting.signal).catch(unanswered).finally(cancel);
  }

  /** Waits a little, while the metadata is fetched again. */
  backOff(): Promise<void> {
    if (!this.#isRefreshing) void this.#refresh();
    return this.world.sleep(this.world.spread(60, 400));
  }

  async #refresh(): Promise<void> {
    this.#isRefreshing = true;
    this.#topics = (await this.call(Metadata, 12, { topics: null }))?.topics ?? this.#topics;
    await this.world.sleep(50);
    this.#isRefreshing = false;
  }
}

export function unanswered(error: unknown): undefined {
  if (error instanceof ConnectionError) return undefined;
  throw error;
}

function endpointOf(brokerId: number): Endpoint {
  return { host: hostOf(brokerId), port: BROKER_PORT };
}
