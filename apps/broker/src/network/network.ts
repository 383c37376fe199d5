import type { Connection, ConnectionOptions } from '@millrace/protocol';
import type { Endpoint, MetricFamily } from '@millrace/service';
import type { Listener } from '../config/index.ts';
import type { RequestDispatcher } from '../dispatch/dispatcher.ts';

export interface Network {
  /** Rejects with a ConnectionError. Aborting the signal gives the attempt up. */
  connect(endpoint: Endpoint, signal: AbortSignal, options?: PeerOptions): Promise<PeerConnection>;
  /** Binds the listeners. Clients that connect before `serve` wait. */
  listen(listeners: readonly Listener[]): Promise<Server>;
}

export type PeerOptions = Pick<ConnectionOptions, 'reusesMemory'>;
export type PeerConnection = Pick<Connection, 'send' | 'close' | 'closed'>;

export interface Server {
  /** With the ports that were really bound. */
  readonly listeners: readonly Listener[];
  serve(dispatcher: RequestDispatcher): void;
  metrics(): MetricFamily[];
  /** May be called more than once. */
  close(): Promise<void>;
}
