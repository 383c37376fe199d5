import { ConnectionError } from '@millrace/protocol';
import type { OutgoingRequest, ReplicaKey, RequestFailure, Response } from '@millrace/raft';
import { parseEndpoint } from '@millrace/service';
import type { Environment } from '../environment.ts';
import { Peer, wasRefused } from '../network/peer.ts';
import { RAFT_APIS, RaftIdentify, toResponse } from './raft-apis.ts';

/** The other members of the quorum, by `host:port`. */
export class QuorumPeers {
  readonly #environment: Environment;
  readonly #peers = new Map<string, Peer>();
  /** Those being identified. A client names them, so they are not kept. */
  readonly #strangers = new Set<Peer>();

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  async send({ address, request, timeoutMs }: OutgoingRequest): Promise<Response | RequestFailure> {
    try {
      return toResponse(await this.#peerAt(address).call(RAFT_APIS[request.kind], request, { timeoutMs }));
    } catch (error) {
      this.#environment.logger.debug({ address, kind: request.kind, error }, 'A request to the quorum failed');
      return wasRefused(error) ? 'refused' : 'failed';
    }
  }

  /** Undefined if no member of a quorum answers. */
  async identify(address: string, timeoutMs: number): Promise<ReplicaKey | undefined> {
    const endpoint = parseEndpoint(address);
    if (!endpoint) return undefined;
    const peer = new Peer(endpoint, this.#environment);
    this.#strangers.add(peer);
    try {
      return await peer.call(RaftIdentify, {}, { timeoutMs });
    } catch {
      return undefined;
    } finally {
      peer.disconnect();
      this.#strangers.delete(peer);
    }
  }

  disconnect(): void {
    for (const peer of [...this.#peers.values(), ...this.#strangers]) peer.disconnect();
  }

  #peerAt(address: string): Peer {
    let peer = this.#peers.get(address);
    if (peer) return peer;
    const endpoint = parseEndpoint(address);
    if (!endpoint) throw new ConnectionError(`"${address}" is not an address.`);
    this.#peers.set(address, (peer = new Peer(endpoint, this.#environment)));
    return peer;
  }
}
