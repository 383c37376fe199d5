import { ErrorCode, type FetchRequest } from '@millrace/protocol';
import type { Call } from '../dispatch/handler.ts';
import type { Services } from '../services.ts';
import type { Partition } from './partition.ts';
import {
  divergenceOf,
  NO_RECORDS,
  ReadPass,
  refusedPartition,
  type PartitionRequest,
  type PartitionResponse,
  type TopicResponse,
} from './read-pass.ts';

interface Attempt {
  readonly pass: ReadPass;
  readonly watched: Partition[];
  recordBytes: number;
  /** Waiting would not help: there is news to tell, or more to read than fits. */
  isUrgent: boolean;
}

const FIRST_VERSION_WITH_ZSTD = 10;
const FIRST_VERSION_FROM_FOLLOWERS = 11;
const FIRST_VERSION_WITH_TOPIC_IDS = 13;
const READ_COMMITTED = 1;

/** A consumer's fetch from its arrival to its answer: it reads, and waits for appends while it has too little. */
export class ConsumerFetch {
  readonly #request: FetchRequest;
  readonly #services: Services;
  readonly #call: Call;

  constructor(request: FetchRequest, services: Services, call: Call) {
    this.#request = request;
    this.#services = services;
    this.#call = call;
  }

  async complete(): Promise<TopicResponse[]> {
    const { clock, config } = this.#services;
    const { topics, maxWaitMs } = this.#request;
    const maxBytes = Math.min(this.#request.maxBytes, config.values['fetch.max.bytes']);
    const minBytes = Math.min(this.#request.minBytes, maxBytes);
    const deadlineMs = clock.monotonicMs() + maxWaitMs;

    for (let isWarm = false, isOver = maxWaitMs <= 0; ;) {
      const pass: ReadPass = new ReadPass(maxBytes, isWarm, clock);
      const attempt: Attempt = { pass, watched: [], recordBytes: 0, isUrgent: false };
      const responses = topics.map((topic) => this.#readTopic(topic, attempt));
      const { isUrgent, recordBytes, watched } = attempt;
      isWarm = pass.warming.length > 0;
      // A read that fails here fails again in the next pass, which reports it.
      if (isWarm) await Promise.allSettled(pass.warming);
      else if (isOver || isUrgent || recordBytes >= minBytes || watched.length === 0) return responses;
      else isOver = !(await this.#anyChange(watched, deadlineMs - clock.monotonicMs()));
    }
  }

  #readTopic({ topic, topicId, partitions }: FetchRequest['topics'][number], attempt: Attempt): TopicResponse {
    const { metadata, partitions: local } = this.#services;
    const usesId = this.#call.version >= FIRST_VERSION_WITH_TOPIC_IDS;
    const known = usesId ? metadata.topicsById.get(topicId) : metadata.topicsByName.get(topic);
    return {
      topic,
      topicId,
      partitions: partitions.map((wanted) => {
        const partition = usesId && !known ? ErrorCode.UnknownTopicId : local.find(known, wanted.partition);
        const result =
          typeof partition === 'number'
            ? partition
            : this.#check(partition, wanted) || this.#read(partition, wanted, attempt);
        if (typeof result !== 'number') return result;
        attempt.isUrgent = true;
        return refusedPartition(wanted.partition, result);
      }),
    };
  }

  #check(partition: Partition, wanted: PartitionRequest): ErrorCode {
    const { log, leadership, config } = partition;
    const { version } = this.#call;
    const epochError = partition.checkEpoch(wanted.currentLeaderEpoch);
    if (epochError !== ErrorCode.None) return epochError;
    if (config['compression.type'] === 'zstd' && version < FIRST_VERSION_WITH_ZSTD)
      return ErrorCode.UnsupportedCompressionType;

    // Its position is in some other log, such as that of a deleted topic with this name.
    if (leadership && wanted.lastFetchedEpoch > leadership.epoch) return ErrorCode.OffsetOutOfRange;

    const isInRange = wanted.fetchOffset >= log.startOffset && wanted.fetchOffset <= log.seenEndOffset;
    if (leadership) return isInRange || divergenceOf(leadership, wanted) ? ErrorCode.None : ErrorCode.OffsetOutOfRange;
    // Only the leader may say that an offset does not exist, since that makes a consumer jump.
    const mayServe = isInRange && partition.isInSync && version >= FIRST_VERSION_FROM_FOLLOWERS;
    return mayServe ? ErrorCode.None : ErrorCode.NotLeaderOrFollower;
  }

  #read(partition: Partition, wanted: PartitionRequest, attempt: Attempt): PartitionResponse | ErrorCode {
    const { highWatermark, log, leadership } = partition;
    const { rackId, isolationLevel } = this.#request;
    const divergingEpoch = leadership && divergenceOf(leadership, wanted);
    const preferredReadReplica = rackId ? leadership?.replicas.followerInRack(rackId, wanted.fetchOffset) : undefined;
    const hasNews = divergingEpoch !== undefined || preferredReadReplica !== undefined;
    try {
      const read = hasNews ? undefined : attempt.pass.read(log, wanted, highWatermark, false);
      attempt.watched.push(partition);
      attempt.isUrgent ||= hasNews || read?.hasMore === true;
      if (read?.hasRecords) attempt.recordBytes += read.region.length;
      return {
        partitionIndex: wanted.partition,
        errorCode: ErrorCode.None,
        highWatermark,
        lastStableOffset: highWatermark,
        logStartOffset: log.startOffset,
        abortedTransactions: isolationLevel === READ_COMMITTED ? [] : null,
        divergingEpoch,
        preferredReadReplica,
        records: read?.region ?? NO_RECORDS,
      };
    } catch (error) {
      this.#services.logger.error({ error }, 'Could not read a log');
      return ErrorCode.KafkaStorageError;
    }
  }

  /** Resolves to false when the time is up or the client has gone. */
  #anyChange(partitions: readonly Partition[], waitMs: number): Promise<boolean> {
    const { signal } = this.#call.connection;
    if (signal.aborted || waitMs <= 0) return Promise.resolve(false);
    return new Promise((resolve) => {
      const finish = (hasChanged: boolean): void => {
        for (const partition of partitions) partition.unwatch(onChange);
        signal.removeEventListener('abort', giveUp);
        cancelTimer();
        resolve(hasChanged);
      };
      const onChange = (isVisible: boolean): void => {
        if (isVisible) finish(true);
      };
      const giveUp = (): void => finish(false);
      for (const partition of partitions) partition.watch(onChange);
      signal.addEventListener('abort', giveUp);
      const cancelTimer = this.#services.clock.after(waitMs, giveUp);
    });
  }
}
