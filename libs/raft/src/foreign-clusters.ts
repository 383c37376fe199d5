import type { Header } from './messages.ts';
import type { ForeignCluster } from './ready.ts';
import type { Replica } from './replica.ts';
import { majorityOf } from './voters.ts';

/**
 * Spots messages from other clusters, and judges who is in the wrong place. It is this node only if it has seen no
 * leader of its own since it started, and a majority of the addresses that it knew then, from its configuration and
 * its log, belong to another cluster. Nothing that a stranger sends unasked counts.
 */
export class ForeignClusters {
  readonly #replica: Replica;
  readonly #known: ReadonlySet<string>;
  readonly #foreign = new Set<string>();
  #reports: ForeignCluster[] = [];
  #hasSeenOwnLeader = false;

  constructor(replica: Replica) {
    const { initialVoters, bootstrapAddresses = [] } = replica.options;
    this.#replica = replica;
    const voters = [...initialVoters, ...replica.log.voters];
    this.#known = new Set([...voters.map(({ address }) => address), ...bootstrapAddresses]);
  }

  /** `address` is where we asked, or null for a request that came to us. */
  detect({ clusterId, from }: Header, address: string | null): boolean {
    const ownId = this.#replica.clusterId;
    if (clusterId === null || ownId === null || clusterId === ownId) {
      if (address !== null) this.#foreign.delete(address);
      return false;
    }
    if (address !== null && this.#known.has(address)) this.#foreign.add(address);
    const isOutnumbered = this.#foreign.size >= majorityOf(this.#known.size);
    this.#reports.push({ clusterId, nodeId: from.id, address, fatal: isOutnumbered && !this.#hasSeenOwnLeader });
    return true;
  }

  take(): ForeignCluster[] {
    this.#hasSeenOwnLeader ||= this.#replica.leader !== null;
    return this.#reports.splice(0);
  }
}
