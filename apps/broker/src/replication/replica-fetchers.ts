import { formatEndpoint, type Endpoint } from '@millrace/service';
import type { MetadataImage } from '../controller/metadata-image.ts';
import type { Environment } from '../environment.ts';
import { Peer } from '../network/peer.ts';
import type { Partition } from './partition.ts';
import { ReplicaFetcher, type FetcherContext } from './replica-fetcher.ts';

/** Keeps each partition that another broker leads with the fetcher for that broker. */
export class ReplicaFetchers {
  readonly #metadata: MetadataImage;
  readonly #environment: Environment;
  readonly #context: FetcherContext;
  /** By the leader's address. */
  readonly #fetchers = new Map<string, ReplicaFetcher>();
  readonly #assignments = new Map<Partition, { address: string; leaderEpoch: number }>();

  constructor(metadata: MetadataImage, environment: Environment, context: FetcherContext) {
    this.#metadata = metadata;
    this.#environment = environment;
    this.#context = context;
  }

  /** A broker's address changes only when it registers, and that gives its partitions a new leader epoch. */
  update(partition: Partition): void {
    const { leaderId, leaderEpoch } = partition.metadata;
    if (this.#assignments.get(partition)?.leaderEpoch === leaderEpoch) return;
    this.remove(partition);
    const endpoint = leaderId === this.#context.config.nodeId ? undefined : this.#endpointOf(leaderId);
    if (!endpoint) return;

    const address = formatEndpoint(endpoint);
    if (!this.#fetchers.has(address)) {
      // A fetcher has written all of one answer before it asks for the next.
      const peer = new Peer(endpoint, this.#environment, { reusesMemory: true });
      this.#fetchers.set(address, new ReplicaFetcher(peer, this.#context));
    }
    this.#fetchers.get(address)!.add(partition);
    this.#assignments.set(partition, { address, leaderEpoch });
  }

  remove(partition: Partition): void {
    const address = this.#assignments.get(partition)?.address;
    if (address === undefined) return;
    this.#assignments.delete(partition);
    const fetcher = this.#fetchers.get(address)!;
    fetcher.remove(partition);
    if (!fetcher.isEmpty) return;
    fetcher.close();
    this.#fetchers.delete(address);
  }

  #endpointOf(brokerId: number): Endpoint | undefined {
    const { config, logger } = this.#context;
    const endpoints = this.#metadata.brokers.get(brokerId)?.endpoints;
    const endpoint = endpoints?.find(({ listenerName }) => listenerName === config.interBrokerListenerName);
    if (endpoints && !endpoint) {
      logger.error({ brokerId, listener: config.interBrokerListenerName }, 'A leader lacks the inter-broker listener');
    }
    return endpoint;
  }
}
