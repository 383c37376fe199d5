import type { Header } from './messages.ts';
import type { ForeignCluster } from './ready.ts';
import type { Replica } from './replica.ts';
import { majorityOf } from './voters.ts';

/**
 * Spots messages from other clusters, and judges who is in the wrong place. It is this node only if it has seen no
 * leader of its own since it started, and a majority of the addresses that it was configured with belong to another
 * cluster. Nothing that a stranger sends unasked counts.
 */
export class ForeignClusters {
  readonly #replica: Replica;
  readonly #configured: ReadonlySet<string>;
  readonly #foreign = new Set<string>();
  #reports: ForeignCluster[] = [];
  #hasSeenOwnLeader = false;

  constructor(replica: Replica) {
    const { initialVoters, bootstrapAddresses = [] } = replica.options;
    this.#replica = replica;
    this.#configured = new Set([...initialVoters.map(({ address }) => address), ...bootstrapAddresses]);
  }

  /** `address` is where we asked, or null for a request that came to us. */
  detect({ clusterId, from }: Header, address: string | null): boolean {
    const ownId = this.#replica.clusterId;
    if (clusterId === null || ownId === null || clusterId === ownId) {
      if (address !== null) this.#foreign.delete(address);
      return false;
    }
    if (address !== null && this.#configured.has(address)) this.#foreign.add(address);
    const isOutnumbered = this.#foreign.size >= majorityOf(this.#configured.size);
    this.#reports.push({ clusterId, nodeId: from.id, address, fatal: isOutnumbered && !this.#hasSeenOwnLeader });
    return true;
  }

  take(): ForeignCluster[] {
    this.#hasSeenOwnLeader ||= this.#replica.leader !== null;
    return this.#reports.splice(0);
  }
}
