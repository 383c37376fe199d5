import type { Replica } from '../replica.ts';

/**
 * Looks for the leader with fetches to every known address. Hearsay only adds an address: a node follows a leader
 * when that leader itself answers, so two nodes cannot keep each other loyal to a dead one.
 */
export class Prober {
  readonly #replica: Replica;
  /** When to ask each address next; Infinity while it is being asked. */
  readonly #dueAtMs = new Map<string, number>();

  constructor(replica: Replica) {
    this.#replica = replica;
    const { initialVoters, bootstrapAddresses = [] } = replica.options;
    const peers = [...replica.log.voters, ...initialVoters].filter(({ id }) => id !== replica.key.id);
    for (const address of [...peers.map((peer) => peer.address), ...bootstrapAddresses]) {
      this.#add(address, replica.nowMs + replica.tuning.retryBackoffMs);
    }
  }

  flush(): void {
    if (!this.#replica.writes.isLogDurable) return;
    for (const [address, dueAtMs] of this.#dueAtMs) if (dueAtMs <= this.#replica.nowMs) this.#probe(address);
  }

  nextDeadlineMs(): number {
    return this.#replica.writes.isLogDurable ? Math.min(...this.#dueAtMs.values()) : Infinity;
  }

  #add(address: string, dueAtMs: number): void {
    if (address !== this.#replica.options.address && !this.#dueAtMs.has(address)) this.#dueAtMs.set(address, dueAtMs);
  }

  #probe(address: string): void {
    const replica = this.#replica;
    this.#dueAtMs.set(address, Infinity);
    replica.outbox.request(address, replica.fetchRequest(0), replica.tuning.requestTimeoutMs, (outcome) => {
      this.#dueAtMs.set(address, replica.nowMs + replica.tuning.probeIntervalMs);
      if (typeof outcome !== 'string' && outcome.leader) this.#add(outcome.leader.address, replica.nowMs);
    });
  }
}
