import { ConnectionError, type Api, type RequestInput, type ResponseOf } from '@millrace/protocol';
import { formatEndpoint, type Endpoint } from '@millrace/service';
import type { Environment } from '../environment.ts';
import type { PeerConnection, PeerOptions } from './network.ts';

export interface CallOptions {
  readonly timeoutMs: number;
  /** The newest that the API declares, unless given. */
  readonly version?: number;
}

const MAX_IDLE_CONNECTIONS = 4;

/** Calls another node. Each call has a connection to itself, so that a long poll holds nothing else up. */
export class Peer {
  readonly endpoint: Endpoint;
  readonly #environment: Pick<Environment, 'network' | 'clock'>;
  readonly #options: PeerOptions;
  readonly #idle = new Set<PeerConnection>();
  readonly #abandonCalls = new Set<(reason: string) => void>();

  constructor(endpoint: Endpoint, environment: Pick<Environment, 'network' | 'clock'>, options: PeerOptions = {}) {
    this.#options = options;
    this.endpoint = endpoint;
    this.#environment = environment;
  }

  /** Rejects with a ConnectionError, also when the time is up. The request may have been carried out all the same. */
  call<A extends Api>(api: A, request: RequestInput<A>, options: CallOptions): Promise<ResponseOf<A>> {
    const { timeoutMs, version = api.versions.max } = options;
    return new Promise((resolve, reject) => {
      let connection = this.#takeIdle();
      const connecting = connection ? undefined : new AbortController();
      const end = (): boolean => (cancelTimer(), this.#abandonCalls.delete(abandon));
      const fail = (error: unknown): void => {
        if (end()) reject(error);
        connecting?.abort();
        void connection?.close();
      };
      const abandon = (reason: string): void =>
        fail(new ConnectionError(`Call to ${formatEndpoint(this.endpoint)}: ${reason}`));
      const cancelTimer = this.#environment.clock.after(timeoutMs, () => abandon(`no answer in ${timeoutMs} ms`));
      this.#abandonCalls.add(abandon);

      const exchange = async (): Promise<void> => {
        connection ??= await this.#connect(connecting!.signal);
        const response = this.#abandonCalls.has(abandon) ? await connection.send(api, version, request) : undefined;
        if (end() && this.#idle.size < MAX_IDLE_CONNECTIONS) this.#idle.add(connection);
        else void connection.close();
        resolve(response!);
      };
      exchange().catch(fail);
    });
  }

  /** Fails the calls under way, and closes every connection. Later calls connect again. */
  disconnect(): void {
    for (const abandon of this.#abandonCalls) abandon('given up');
    for (const connection of this.#idle) void connection.close();
    this.#idle.clear();
  }

  #takeIdle(): PeerConnection | undefined {
    const [connection] = this.#idle;
    if (connection) this.#idle.delete(connection);
    return connection;
  }

  async #connect(signal: AbortSignal): Promise<PeerConnection> {
    const connection = await this.#environment.network.connect(this.endpoint, signal, this.#options);
    void connection.closed.then(() => this.#idle.delete(connection));
    return connection;
  }
}

/** A refused connection means that the machine is up and the process is not, which no timeout can tell. */
export function wasRefused(error: unknown): boolean {
  return (
    error instanceof ConnectionError && (error.cause as NodeJS.ErrnoException | undefined)?.code === 'ECONNREFUSED'
  );
}
