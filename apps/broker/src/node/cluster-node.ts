import type { Health, MetricFamily } from '@millrace/service';
import type { BrokerConfig, Listener } from '../config/index.ts';
import type { Environment } from '../environment.ts';
import { startBrokerRole, type BrokerRole } from './broker-role.ts';
import { startControlPlane, type ControlPlane } from './control-plane.ts';
import { lockDataDirectories } from './data-directories.ts';
import type { StartUp } from './start-up.ts';
import { Teardown } from './teardown.ts';

export interface CloseOptions {
  /** False when the whole cluster stops, and there is nobody to hand partitions to. */
  readonly handsOver?: boolean;
}

const PATIENCE_MS = 5000;

/** One process of a cluster: a controller, a broker or both. */
export class ClusterNode {
  /** Resolves when the node must stop. */
  readonly failed: Promise<Error>;
  controlPlane: ControlPlane | undefined;
  broker: BrokerRole | undefined;
  readonly #config: BrokerConfig;
  readonly #environment: Environment;
  readonly #teardown = new Teardown();
  readonly #metricSources: (() => MetricFamily[])[] = [];
  #fail!: (error: Error) => void;
  /** Undefined once the node serves. */
  #waitingFor: string | undefined = 'its start';

  constructor(config: BrokerConfig, environment: Environment) {
    this.#config = config;
    this.#environment = environment;
    this.failed = new Promise((resolve) => (this.#fail = resolve));
  }

  get listeners(): readonly Listener[] {
    return this.broker?.listeners ?? this.controlPlane?.listeners ?? [];
  }

  /** After a failure, `close` undoes what was started. */
  async start(signal?: AbortSignal): Promise<void> {
    const config = this.#config;
    const startUp: StartUp = {
      config,
      environment: this.#environment,
      teardown: this.#teardown,
      failWith: (failure) => void failure.then(this.#fail),
      waitFor: (what, work) => this.#waitFor(what, work, signal),
      addMetrics: (source) => void this.#metricSources.push(source),
    };
    // Before anything is written, so that a directory that is not ours is left as it was.
    const locked = config.isBroker ? lockDataDirectories(startUp) : [];
    // They are formatted only once the cluster is known, and by then the quorum has kept its votes in one of them.
    for (const directory of locked) if (!directory.identity) await directory.syncParents();
    const controlPlane = (this.controlPlane = await startControlPlane(startUp, locked));
    if (config.isBroker) this.broker = await startBrokerRole(startUp, controlPlane, locked);
    else await startUp.waitFor('a majority of the controller quorum', controlPlane.services.quorum.whenJoined());
    await controlPlane.services.quorum.standForVoter();
    this.#waitingFor = undefined;
    this.#environment.logger.info(
      { nodeId: config.nodeId, clusterId: controlPlane.services.quorum.clusterId },
      'Serving',
    );
  }

  health(): Health {
    const quorum = this.controlPlane?.services.quorum;
    const broker = this.broker?.health();
    return {
      ...broker,
      ok: this.#waitingFor === undefined && quorum?.leader !== undefined && (broker?.ok ?? true),
      nodeId: this.#config.nodeId,
      clusterId: quorum?.clusterId,
      controllerId: quorum?.leader?.nodeId ?? null,
      waitingFor: this.#waitingFor,
    };
  }

  metrics(): MetricFamily[] {
    return this.#metricSources.flatMap((source) => source());
  }

  /** Hands the node's partitions and its place at the head of the quorum to others, and then stops. */
  async close({ handsOver = true }: CloseOptions = {}): Promise<void> {
    if (handsOver && this.#waitingFor === undefined) {
      this.#waitingFor = 'its stop';
      await Promise.race([this.#handOver(), this.failed]);
    }
    await this.#teardown.run();
  }

  async #handOver(): Promise<void> {
    await this.broker?.handOver();
    await this.controlPlane?.services.quorum.resign();
  }

  async #waitFor<Result>(what: string, work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
    const { clock, logger } = this.#environment;
    signal?.throwIfAborted();
    this.#waitingFor = what;
    const cancelNotice = clock.after(PATIENCE_MS, () => logger.warn(`Still waiting for ${what}`));
    try {
      return await new Promise<Result>((resolve, reject) => {
        work.then(resolve, reject);
        void this.failed.then(reject);
        signal?.addEventListener('abort', () => reject(signal.reason), { once: true });
      });
    } finally {
      cancelNotice();
      this.#waitingFor = 'its start';
    }
  }
}
