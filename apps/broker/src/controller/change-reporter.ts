import { counter, gauge, type Logger, type MetricFamily } from '@millrace/service';
import type { MetadataImage, PartitionMetadata } from './metadata-image.ts';
import { NO_LEADER, type MetadataRecord } from './metadata-records.ts';

/** Tells operators what the controller's changes mean, in the log and in metrics. */
export class ChangeReporter {
  readonly #image: MetadataImage;
  readonly #logger: Logger;
  #electionCount = 0;

  constructor(image: MetadataImage, logger: Logger) {
    this.#image = image;
    this.#logger = logger;
  }

  /** Compares the records with the image that they will change. Call the result once they are committed. */
  prepare(records: readonly MetadataRecord[]): () => void {
    const unclean: PartitionMetadata[] = [];
    const sharingRacks: PartitionMetadata[] = [];
    let electionCount = 0;
    for (const record of records) {
      if (record.kind !== 'partition') continue;
      const before = this.#image.topicsById.get(record.topicId)?.partitions[record.index];
      if (before?.replicas !== record.replicas && this.#sharesRack(record)) sharingRacks.push(record);
      if (!before || record.leaderId === before.leaderId || record.leaderId === NO_LEADER) continue;
      electionCount++;
      const wasEligible = before.isr.includes(record.leaderId) || before.elr.includes(record.leaderId);
      // The ISR change that ends a reassignment may also make its newcomer the leader.
      if (!wasEligible && !(before.movingTo.length > 0 && before.leaderId !== NO_LEADER)) unclean.push(record);
    }
    return () => {
      this.#electionCount += electionCount;
      this.#warn(unclean, 'Elected leaders that were out of sync, so records may be lost');
      this.#warn(sharingRacks, 'Replicas of a partition share a rack');
    };
  }

  metrics(isActive: boolean): MetricFamily[] {
    const fencedCount = [...this.#image.brokers.values()].filter(({ isFenced }) => isFenced).length;
    let offlineCount = 0;
    for (const { partitions } of this.#image.topicsById.values()) {
      for (const { leaderId } of partitions) if (leaderId === NO_LEADER) offlineCount++;
    }
    return [
      gauge('millrace_controller_active', '1 on the active controller.', Number(isActive)),
      gauge('millrace_fenced_brokers', 'Registered brokers that do not serve.', fencedCount),
      gauge('millrace_offline_partitions', 'Partitions without a leader.', offlineCount),
      counter('millrace_leader_elections_total', 'Partition leaders that this node elected.', this.#electionCount),
    ];
  }

  #sharesRack({ replicas, movingTo }: PartitionMetadata): boolean {
    const racks = (movingTo.length > 0 ? movingTo : replicas).flatMap((id) => this.#image.brokers.get(id)?.rack ?? []);
    return racks.length > 1 && new Set(racks).size < racks.length;
  }

  #warn(partitions: readonly PartitionMetadata[], message: string): void {
    const [first] = partitions;
    if (!first) return;
    const topic = this.#image.topicsById.get(first.topicId)?.name;
    this.#logger.warn({ count: partitions.length, first: `${topic}-${first.index}` }, message);
  }
}
