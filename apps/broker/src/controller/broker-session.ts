import { ErrorCode } from '@millrace/protocol';
import { StartupError } from '@millrace/service';
import { resolveTopicConfig, type BrokerConfig, type Listener } from '../config/index.ts';
import type { Environment } from '../environment.ts';
import { BrokerHeartbeat, BrokerWish, NO_BROKER_EPOCH, RegisterBroker } from './control-messages.ts';
import type { ControllerClient } from './controller-client.ts';
import type { MetadataFeed } from './metadata-feed.ts';
import type { BrokerMetadata, PartitionKey } from './metadata-image.ts';

export interface BrokerSessionOptions {
  readonly config: BrokerConfig;
  readonly environment: Pick<Environment, 'clock' | 'logger' | 'randomUuid'>;
  readonly controllerClient: ControllerClient;
  readonly feed: MetadataFeed;
}

const REGISTER_TIMEOUT_MS = 10_000;
const REGISTER_RETRY_MS = 200;
const LEAVE_TIMEOUT_MS = 3000;

/** A broker's side of its membership. It asks the controller, and believes only what its own image shows. */
export class BrokerSession {
  /** Resolves when this process is no longer the broker with its id. */
  readonly failed: Promise<Error>;
  readonly #options: BrokerSessionOptions;
  readonly #incarnationId: string;
  readonly #stopListening: (() => void)[];
  /** Ends each pause early. */
  readonly #sleepers = new Set<() => void>();
  #fail!: (error: Error) => void;
  /** Counts what may call for a heartbeat: news of this broker or of the controller, and new wishes. */
  #newsCount = 0;
  #wish: number = BrokerWish.Nothing;
  #lostWrites: readonly PartitionKey[] = [];
  #wasRegistered = false;
  #isClosed = false;

  constructor(options: BrokerSessionOptions) {
    const { config, environment, feed } = options;
    this.#options = options;
    this.#incarnationId = environment.randomUuid();
    this.failed = new Promise((resolve) => (this.#fail = resolve));
    this.#stopListening = [
      feed.onLeaderChange(() => this.#wake()),
      feed.onChange((records) => {
        const isAboutUs = records.some(
          (record) => (record.kind === 'broker' || record.kind === 'broker-removed') && record.nodeId === config.nodeId,
        );
        if (isAboutUs) this.#onOwnRecord();
      }),
    ];
  }

  /** Gives the broker epoch. Keeps trying, and never resolves once the session is closed. */
  async register({
    listeners,
    directoryIds,
  }: {
    listeners: readonly Listener[];
    directoryIds: readonly string[];
  }): Promise<number> {
    const { config, environment, controllerClient, feed } = this.#options;
    const { nodeId } = config;
    const endpoints = listeners
      .toSorted(
        (a, b) => Number(b.name === config.interBrokerListenerName) - Number(a.name === config.interBrokerListenerName),
      )
      .map(({ name, advertisedHost, advertisedPort }) => ({
        listenerName: name,
        host: advertisedHost,
        port: advertisedPort,
      }));
    const broker = {
      nodeId,
      incarnationId: this.#incarnationId,
      rack: config.values['broker.rack'],
      endpoints,
      directoryIds,
    };

    let hasWarned = false;
    while (!this.#isClosed && !this.#record) {
      const newsCount = this.#newsCount;
      const formerEpoch = feed.image.brokers.get(nodeId)?.brokerEpoch ?? NO_BROKER_EPOCH;
      const answer = await controllerClient.call(
        RegisterBroker,
        { ...broker, formerEpoch },
        { timeoutMs: REGISTER_TIMEOUT_MS },
      );
      if (answer?.errorCode === ErrorCode.LogDirNotFound) throw new StartupError(answer.errorMessage!);
      if (answer?.errorCode === ErrorCode.DuplicateBrokerRegistration && !hasWarned) {
        hasWarned = true;
        environment.logger.warn({ reason: answer.errorMessage }, 'The controller refuses to register this broker');
      }
      await this.#pause(newsCount, REGISTER_RETRY_MS);
    }
    const { brokerEpoch } = await this.#until(() => this.#record);
    void this.#keepAlive(brokerEpoch);
    return brokerEpoch;
  }

  /** Resolves when the broker is unfenced. `lostWrites` are the partitions whose unsynced records may be gone. */
  async serve(lostWrites: readonly PartitionKey[]): Promise<void> {
    const { config, feed } = this.#options;
    // Elsewhere, all that was acknowledged had been synced. Only this broker knows its own default for the setting.
    const cachesWrites = (topicId: string): boolean =>
      resolveTopicConfig(feed.image.configLayers(config, feed.image.topicsById.get(topicId)))['write.caching'];
    const cachingTopicIds = new Set([...new Set(lostWrites.map(({ topicId }) => topicId))].filter(cachesWrites));
    this.#lostWrites = lostWrites.filter(({ topicId }) => cachingTopicIds.has(topicId));
    this.#ask(BrokerWish.Serve);
    await this.#until(() => this.#record?.isFenced === false);
  }

  /** Resolves when other brokers have been given this one's partitions, or when that has taken too long. */
  async leave(): Promise<void> {
    const { config, environment, feed } = this.#options;
    const hasHeir = [...feed.image.brokers.values()].some(
      ({ nodeId, isFenced }) => nodeId !== config.nodeId && !isFenced,
    );
    if (!hasHeir || !config.values['controlled.shutdown.enable']) return this.#ask(BrokerWish.Nothing);

    this.#ask(BrokerWish.Leave);
    const deadlineMs = environment.clock.monotonicMs() + LEAVE_TIMEOUT_MS;
    while (!this.#isClosed && this.#record?.hasLeft === false) {
      const remainingMs = deadlineMs - environment.clock.monotonicMs();
      if (remainingMs <= 0)
        return environment.logger.warn('Stopping although the controller has not moved the partitions');
      await this.#pause(this.#newsCount, remainingMs);
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const stop of this.#stopListening) stop();
    this.#wake();
  }

  /** This process's registration. */
  get #record(): BrokerMetadata | undefined {
    const broker = this.#options.feed.image.brokers.get(this.#options.config.nodeId);
    return broker?.incarnationId === this.#incarnationId ? broker : undefined;
  }

  #onOwnRecord(): void {
    const { config, feed } = this.#options;
    const record = this.#record;
    if (!record && this.#wasRegistered) {
      const cause = feed.image.brokers.has(config.nodeId)
        ? 'Another process has registered as'
        : 'An operator has unregistered';
      this.#fail(new Error(`${cause} broker ${config.nodeId}, so this process stops.`));
      return this.close();
    }
    this.#wasRegistered ||= record !== undefined;
    // The controller has taken note of the loss. From here on, the broker earns its places anew.
    if (record?.isFenced === false) this.#lostWrites = [];
    this.#wake();
  }

  async #keepAlive(brokerEpoch: number): Promise<void> {
    const { config, environment, controllerClient, feed } = this.#options;
    const { 'broker.heartbeat.interval.ms': intervalMs, 'broker.session.timeout.ms': sessionMs } = config.values;
    while (!this.#isClosed) {
      const [newsCount, sentMs] = [this.#newsCount, environment.clock.monotonicMs()];
      const heartbeat = {
        brokerId: config.nodeId,
        brokerEpoch,
        metadataOffset: feed.offset,
        wish: this.#wish,
        lostWrites: this.#lostWrites,
      };
      // Half a session, so that one lost heartbeat does not end it.
      const answer = await controllerClient.call(BrokerHeartbeat, heartbeat, { timeoutMs: sessionMs / 2 });
      if (answer?.isBehind && feed.offset > heartbeat.metadataOffset) continue;
      // A controller does not time its own process out, so a lone node sleeps.
      const mayRest =
        controllerClient.isLocal &&
        answer?.errorCode === ErrorCode.None &&
        this.#record?.isFenced === false &&
        this.#wish !== BrokerWish.Leave;
      await this.#pause(newsCount, mayRest ? undefined : sentMs + intervalMs - environment.clock.monotonicMs());
    }
  }

  #ask(wish: number): void {
    if (this.#wish !== BrokerWish.Leave) this.#wish = wish;
    this.#wake();
  }

  #wake(): void {
    this.#newsCount++;
    for (const wake of this.#sleepers) wake();
  }

  /** Lasts until there has been news since `newsCount` was read, or until the time is up. */
  async #pause(newsCount: number, timeoutMs?: number): Promise<void> {
    if (newsCount !== this.#newsCount) return;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        cancelTimer?.();
        this.#sleepers.delete(wake);
        resolve();
      };
      const cancelTimer = timeoutMs === undefined ? undefined : this.#options.environment.clock.after(timeoutMs, wake);
      this.#sleepers.add(wake);
    });
  }

  async #until<Found>(find: () => Found | undefined | false): Promise<Found> {
    for (;;) {
      const found = find();
      if (found) return found;
      await this.#pause(this.#newsCount);
    }
  }
}
