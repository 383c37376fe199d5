import type { LogDirectory, PartitionId, PartitionLog, LogSettings } from '@millrace/log';
import { resolveTopicConfig, type BrokerConfig } from '../config/index.ts';
import type { MetadataImage, TopicMetadata } from '../controller/metadata-image.ts';
import type { MetadataRecord } from '../controller/metadata-records.ts';
import { logSettingsOf } from './log-settings.ts';
import { Partition } from './partition.ts';

/** The partitions on this broker, kept in step with the metadata. */
export class Partitions {
  readonly directories: readonly LogDirectory[];
  readonly #config: BrokerConfig;
  readonly #metadata: MetadataImage;
  readonly #byTopicId = new Map<string, Partition[]>();

  constructor(config: BrokerConfig, metadata: MetadataImage, directories: readonly LogDirectory[]) {
    this.directories = directories;
    this.#config = config;
    this.#metadata = metadata;
    for (const topic of metadata.topicsById.values()) this.#update(topic);
  }

  get(topicName: string, index: number): Partition | undefined {
    const topic = this.#metadata.topicsByName.get(topicName);
    return topic && this.#byTopicId.get(topic.id)?.[index];
  }

  /** By index. Undefined for an unknown topic. */
  ofTopicId(topicId: string): readonly Partition[] | undefined {
    return this.#byTopicId.get(topicId);
  }

  /** Takes in a change that the image already shows. */
  apply(records: readonly MetadataRecord[]): void {
    const { topicsById } = this.#metadata;
    const changedIds = records.some(({ kind }) => kind === 'broker-config')
      ? new Set(topicsById.keys())
      : new Set<string>();
    for (const record of records) if ('topicId' in record) changedIds.add(record.topicId);

    for (const topicId of changedIds) {
      const topic = topicsById.get(topicId);
      if (topic) this.#update(topic);
      else this.#remove(topicId);
    }
  }

  #update(topic: TopicMetadata): void {
    const config = resolveTopicConfig(this.#metadata.configLayers(this.#config, topic));
    const settings = logSettingsOf(config);
    const partitions = topic.partitions.map((metadata) => {
      const known = this.#byTopicId.get(topic.id)?.[metadata.index];
      const id = { topicId: topic.id, topic: topic.name, partition: metadata.index };
      const partition = known ?? new Partition(this.#openLog(id, settings), metadata, config);
      partition.metadata = metadata;
      partition.config = config;
      partition.log.settings = settings;
      return partition;
    });
    this.#byTopicId.set(topic.id, partitions);
  }

  #openLog(id: PartitionId, settings: LogSettings): PartitionLog {
    const directory =
      this.directories.find((each) => each.has(id)) ??
      this.directories.reduce((emptiest, each) => (each.logCount < emptiest.logCount ? each : emptiest));
    return directory.logOf(id, settings);
  }

  #remove(topicId: string): void {
    for (const { log } of this.#byTopicId.get(topicId) ?? []) {
      for (const directory of this.directories) directory.delete(log.id);
    }
    this.#byTopicId.delete(topicId);
  }
}
