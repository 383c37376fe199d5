import type { LogDirectory, LogSettings, PartitionId, PartitionLog } from '@millrace/log';
import { ErrorCode } from '@millrace/protocol';
import { every, type MetricFamily } from '@millrace/service';
import { resolveThrottleRates, resolveTopicConfig, type BrokerConfig } from '../config/index.ts';
import type { ControllerClient } from '../controller/controller-client.ts';
import type { MetadataImage, PartitionMetadata, TopicMetadata } from '../controller/metadata-image.ts';
import type { MetadataRecord } from '../controller/metadata-records.ts';
import type { Environment } from '../environment.ts';
import type { LeaderContext } from './in-sync-replicas.ts';
import { IsrProposals } from './isr-proposals.ts';
import type { Leadership } from './leadership.ts';
import { logSettingsOf } from './log-settings.ts';
import { Partition } from './partition.ts';
import { ReplicaFetchers } from './replica-fetchers.ts';
import { replicationMetrics } from './replication-metrics.ts';
import { Throttle } from './throttle.ts';

export interface PartitionsOptions {
  readonly config: BrokerConfig;
  readonly environment: Environment;
  readonly metadata: MetadataImage;
  readonly controllerClient: ControllerClient;
  readonly directories: readonly LogDirectory[];
  readonly brokerEpoch: number;
}

/** How often leaders look for lagging followers, and for writes whose time is up. */
const REVIEW_INTERVAL_MS = 250;

/** The replicas on this broker, kept in step with the metadata. */
export class Partitions {
  readonly directories: readonly LogDirectory[];
  readonly leaderThrottle: Throttle;
  readonly #followerThrottle: Throttle;
  readonly #options: PartitionsOptions;
  readonly #byTopicId = new Map<string, Map<number, Partition>>();
  readonly #fetchers: ReplicaFetchers;
  readonly #proposals: IsrProposals;
  readonly #leaderContext: LeaderContext;
  readonly #reviewed = new Set<Partition>();
  readonly #discarding = new Set<PartitionLog>();
  #stopReviews: (() => void) | undefined;

  constructor(options: PartitionsOptions) {
    const { config, environment, metadata, controllerClient, directories, brokerEpoch } = options;
    const { clock, logger } = environment;
    const { nodeId } = config;
    this.#options = options;
    this.directories = directories;
    this.leaderThrottle = new Throttle(nodeId, clock);
    this.#followerThrottle = new Throttle(nodeId, clock);
    this.#fetchers = new ReplicaFetchers(metadata, environment, {
      config,
      brokerEpoch,
      clock,
      logger,
      throttle: this.#followerThrottle,
    });
    this.#proposals = new IsrProposals({ brokerId: nodeId, brokerEpoch, clock, metadata, controllerClient });
    const maxLagMs = config.values['replica.lag.time.max.ms'];
    this.#leaderContext = {
      nodeId,
      brokerEpoch,
      maxLagMs,
      clock,
      metadata,
      propose: (proposal) => this.#proposals.add(proposal),
    };

    for (const log of this.#logs()) if (!metadata.topicsById.has(log.id.topicId)) this.#delete(log);
    this.#update(metadata.topicsById.keys(), []);
    for (const log of this.#logs()) if (!this.#isInUse(log)) this.#discard(log);
  }

  /** Gives the error code for a partition that this broker has no replica of. */
  find(topic: TopicMetadata | undefined, index: number): Partition | ErrorCode {
    if (!topic?.partitions[index]) return ErrorCode.UnknownTopicOrPartition;
    return this.#byTopicId.get(topic.id)?.get(index) ?? ErrorCode.NotLeaderOrFollower;
  }

  /** Gives the error code unless this broker leads the partition, under the client's epoch if it names one. */
  leadershipOf(topicName: string, index: number, clientEpoch = -1): Leadership | ErrorCode {
    const partition = this.find(this.#options.metadata.topicsByName.get(topicName), index);
    return typeof partition === 'number' ? partition : partition.leadershipAt(clientEpoch);
  }

  /** The replicas that may lack unsynced records which consumers have seen. */
  withLostWrites(): { topicId: string; index: number }[] {
    return this.#all()
      .filter(({ log }) => log.seenEndOffset > log.endOffset)
      .map(({ metadata: { topicId, index } }) => ({ topicId, index }));
  }

  /** Takes in a change that the image already shows. */
  apply(records: readonly MetadataRecord[]): void {
    const changesAll = records.some(({ kind }) => kind === 'broker-config');
    const topicIds = new Set(changesAll ? this.#options.metadata.topicsById.keys() : []);
    const changed = new Map<string, PartitionMetadata[]>();
    for (const record of records) {
      if (record.kind === 'partition')
        changed
          .set(record.topicId, changed.get(record.topicId) ?? [])
          .get(record.topicId)!
          .push(record);
      else if ('topicId' in record) topicIds.add(record.topicId);
    }
    this.#update(
      topicIds,
      [...changed].filter(([topicId]) => !topicIds.has(topicId)),
    );
    if (records.some(({ kind }) => kind === 'broker')) this.#review();
  }

  metrics(): MetricFamily[] {
    return replicationMetrics(this.#all());
  }

  close(): void {
    this.#stopReviews?.();
    this.#proposals.close();
    for (const partition of this.#all()) this.#stop(partition);
  }

  #all(): Partition[] {
    return [...this.#byTopicId.values()].flatMap((partitions) => [...partitions.values()]);
  }

  #update(wholeTopicIds: Iterable<string>, partly: readonly [topicId: string, PartitionMetadata[]][]): void {
    const { metadata, config, environment } = this.#options;
    const rates = resolveThrottleRates(metadata.configLayers(config));
    this.leaderThrottle.setRate(rates.leaderBytesPerSecond);
    this.#followerThrottle.setRate(rates.followerBytesPerSecond);

    const topicIds = [...wholeTopicIds];
    // First, because a new topic may take the name, and so the folders, of one that went in the same change.
    for (const topicId of topicIds) if (!metadata.topicsById.has(topicId)) this.#removeTopic(topicId);
    for (const topic of topicIds.flatMap((topicId) => metadata.topicsById.get(topicId) ?? []))
      this.#updateTopic(topic, topic.partitions);
    for (const [topicId, changed] of partly) this.#updateTopic(metadata.topicsById.get(topicId)!, changed);

    if (this.#reviewed.size > 0)
      this.#stopReviews ??= every(environment.clock, REVIEW_INTERVAL_MS, () => this.#review());
  }

  #updateTopic(topic: TopicMetadata, changed: readonly PartitionMetadata[]): void {
    const { metadata: image, config: brokerConfig } = this.#options;
    const config = resolveTopicConfig(image.configLayers(brokerConfig, topic));
    const settings = logSettingsOf(config);
    const partitions = this.#byTopicId.get(topic.id) ?? new Map<number, Partition>();
    this.#byTopicId.set(topic.id, partitions);

    for (const metadata of changed) {
      const { index, replicas } = metadata;
      let partition = partitions.get(index);
      if (!replicas.includes(brokerConfig.nodeId)) {
        if (!partition) continue;
        partitions.delete(index);
        this.#stop(partition);
        this.#discard(partition.log);
        continue;
      }
      const id = { topicId: topic.id, topic: topic.name, partition: index };
      partitions.set(
        index,
        (partition ??= new Partition(this.#openLog(id, settings), metadata, config, this.#leaderContext)),
      );
      partition.log.settings = settings;
      partition.update(metadata, config);
      this.#fetchers.update(partition);
      if (partition.leadership?.needsReviews) this.#reviewed.add(partition);
      else this.#reviewed.delete(partition);
    }
  }

  #removeTopic(topicId: string): void {
    for (const partition of this.#byTopicId.get(topicId)?.values() ?? []) {
      this.#stop(partition);
      this.#delete(partition.log);
    }
    for (const log of this.#discarding) if (log.id.topicId === topicId) this.#delete(log);
    this.#byTopicId.delete(topicId);
  }

  #delete(log: PartitionLog): void {
    this.directories.find((directory) => directory.find(log.id) === log)?.delete(log.id);
  }

  #logs(): PartitionLog[] {
    return this.directories.flatMap(({ logs }) => [...logs]);
  }

  #review(): void {
    for (const partition of this.#reviewed) {
      partition.leadership?.review();
      if (!partition.leadership?.needsReviews) this.#reviewed.delete(partition);
    }
    if (this.#reviewed.size > 0) return;
    this.#stopReviews?.();
    this.#stopReviews = undefined;
  }

  #stop(partition: Partition): void {
    this.#fetchers.remove(partition);
    this.#reviewed.delete(partition);
    partition.resign();
  }

  #openLog(id: PartitionId, settings: LogSettings): PartitionLog {
    // A directory that was away, or a crash after the replica had moved, may have left a second, older copy.
    const epochIn = (each: LogDirectory): number => each.find(id)?.contents.epochs.latest ?? -1;
    const endIn = (each: LogDirectory): number => each.find(id)?.endOffset ?? -1;
    const [directory] = this.directories.toSorted(
      (a, b) => epochIn(b) - epochIn(a) || endIn(b) - endIn(a) || a.logCount - b.logCount,
    );
    return directory!.logOf(id, settings);
  }

  /** The topic lives on, and the replica may be given back to this broker, so its log is durably emptied first. */
  #discard(log: PartitionLog): void {
    log.onProgress = undefined;
    this.#discarding.add(log);
    void log.restartAt(0).then(() => {
      this.#discarding.delete(log);
      if (!log.isClosed && !this.#isInUse(log)) this.#delete(log);
    });
  }

  #isInUse(log: PartitionLog): boolean {
    return this.#byTopicId.get(log.id.topicId)?.get(log.id.partition)?.log === log;
  }
}
