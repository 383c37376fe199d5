import { every, type MetricFamily } from '@millrace/service';
import type { BrokerConfig } from '../config/index.ts';
import type { Environment } from '../environment.ts';
import { isRefusal, type Refusal } from '../refusal.ts';
import { Membership } from './brokers/membership.ts';
import { ChangeReporter } from './change-reporter.ts';
import type { MetadataFeed } from './metadata-feed.ts';
import type { MetadataImage } from './metadata-image.ts';
import type { MetadataLog } from './metadata-log.ts';
import type { MetadataRecord } from './metadata-records.ts';
import { OperationQueue, type Decision, type Lane } from './operation-queue.ts';
import { decidePreferredLeaders } from './partitions/leader-election.ts';
import { decideOffsetsGrowth } from './partitions/offsets-growth.ts';
import { revisePartitions, reviseTopics } from './partitions/partition-rules.ts';
import { OFFSETS_TOPIC } from './topic-names.ts';

export type { Decision };
export type Operation<Result> = (image: MetadataImage) => Decision<Result>;

export interface ControllerOptions {
  readonly config: BrokerConfig;
  readonly environment: Pick<Environment, 'clock' | 'logger' | 'network'>;
  readonly log: MetadataLog;
  readonly feed: MetadataFeed;
}

const UPKEEP_RETRY_MS = 1000;

/**
 * Changes the metadata while this node leads the log. An operation looks at the image and decides; its records are
 * committed, and only then applied. So the image never shows what a crash could take back.
 */
export class Controller {
  readonly brokers: Membership;
  readonly #options: ControllerOptions;
  readonly #queue: OperationQueue;
  readonly #reporter: ChangeReporter;
  readonly #stopListening: (() => void)[];
  /** Cancels what runs only while this controller is active. */
  readonly #timers = new Set<() => void>();
  #previousLeaderId: number | undefined;
  #isClosed = false;

  constructor(options: ControllerOptions) {
    const { environment, log, feed } = options;
    this.#options = options;
    this.#queue = new OperationQueue(log, () => this.isActive);
    this.#reporter = new ChangeReporter(feed.image, environment.logger);
    this.brokers = new Membership(options, (operation) => this.change(operation, 'cluster'));
    this.#stopListening = [
      feed.onLeaderChange(() => this.#onLeaderChange()),
      feed.onChange((records) => this.#onChange(records)),
    ];
  }

  get isActive(): boolean {
    return !this.#isClosed && leadsLog(this.#options);
  }

  /** Gives the operation's result, or a refusal when this node may not decide or the records were not committed. */
  async change<Result>(operation: Operation<Result>, lane: Lane = 'client'): Promise<Result | Refusal> {
    const outcome = await this.#queue.run(() => {
      const { records, result } = operation(this.#options.feed.image);
      return { records, result: { result, report: this.#reporter.prepare(records) } };
    }, lane);
    if (isRefusal(outcome)) return outcome;
    outcome.report();
    return outcome.result;
  }

  /** Resolves when the changes asked for so far have ended, among them the upkeep that earlier ones caused. */
  whenIdle(): Promise<void> {
    return this.#queue.whenIdle();
  }

  metrics(): MetricFamily[] {
    return this.#reporter.metrics(this.isActive);
  }

  /** Does not wait for an append, which without a majority would never end. */
  close(): void {
    this.#isClosed = true;
    for (const stop of this.#stopListening) stop();
    this.#standDown();
  }

  #onLeaderChange(): void {
    this.#standDown();
    if (this.isActive) this.#takeOver();
    this.#previousLeaderId = this.#options.log.leader?.nodeId ?? this.#previousLeaderId;
  }

  #takeOver(): void {
    const { config, environment } = this.#options;
    this.brokers.start(this.#previousLeaderId);
    // The last controller may have stopped between a change and its upkeep, or had other defaults.
    this.#followConfigs();
    this.#growOffsetsTopic();
    if (!config.values['auto.leader.rebalance.enable']) return;
    const intervalMs = 1000 * config.values['leader.imbalance.check.interval.seconds'];
    const rebalance = (): void => void this.change((image) => decidePreferredLeaders(image, config));
    this.#timers.add(every(environment.clock, intervalMs, rebalance));
  }

  #standDown(): void {
    this.brokers.stop();
    for (const cancel of this.#timers) cancel();
    this.#timers.clear();
  }

  #onChange(records: readonly MetadataRecord[]): void {
    if (!this.isActive) return;
    const { topicsByName } = this.#options.feed.image;
    const offsetsId = topicsByName.get(OFFSETS_TOPIC)?.id;
    const created = new Set<string>();
    const reconfigured = new Set<string>();
    let hasNewDefaults = false;
    let mayGrow = false;
    for (const record of records) {
      if (record.kind === 'broker') this.brokers.follow(record);
      if (record.kind === 'topic') created.add(record.topicId);
      if (record.kind === 'topic-config' && !created.has(record.topicId)) reconfigured.add(record.topicId);
      hasNewDefaults ||= record.kind === 'broker-config';
      mayGrow ||= record.kind === 'broker' || (record.kind === 'partition' && record.topicId === offsetsId);
    }
    if (hasNewDefaults) this.#followConfigs();
    else if (reconfigured.size > 0) this.#followTopicConfigs([...reconfigured]);
    if (mayGrow) this.#growOffsetsTopic();
  }

  #followConfigs(): void {
    void this.#keepUp((image) => revisePartitions(image, this.#options.config));
  }

  #followTopicConfigs(topicIds: readonly string[]): void {
    void this.#keepUp((image) => reviseTopics(image, this.#options.config, topicIds));
  }

  #growOffsetsTopic(): void {
    void this.#keepUp((image) => decideOffsetsGrowth(image, this.#options.config));
  }

  /** Nobody waits for upkeep, so it repeats itself after a failure. */
  async #keepUp(decide: (image: MetadataImage) => MetadataRecord[]): Promise<void> {
    const refused = await this.change((image) => ({ records: decide(image), result: undefined }), 'cluster');
    if (!refused || !this.isActive) return;
    const cancel = this.#options.environment.clock.after(UPKEEP_RETRY_MS, () => {
      this.#timers.delete(cancel);
      void this.#keepUp(decide);
    });
    this.#timers.add(cancel);
  }
}

/** A node that is no controller may have been given the leader's id by mistake. */
export function leadsLog({ config, log }: Pick<ControllerOptions, 'config' | 'log'>): boolean {
  return config.isController && log.leader?.nodeId === config.nodeId;
}
