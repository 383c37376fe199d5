import { readLog, warmLog, type EpochEnd } from '@millrace/log';
import { ErrorCode, type Fetch, type FetchRequest, type ResponseInput } from '@millrace/protocol';
import type { Call } from '../dispatch/handler.ts';
import type { Services } from '../services.ts';
import type { Partition } from './partition.ts';

type TopicResponse = ResponseInput<typeof Fetch>['responses'][number];
type PartitionResponse = TopicResponse['partitions'][number];
type TopicRequest = FetchRequest['topics'][number];
type PartitionRequest = TopicRequest['partitions'][number];

/** One pass over all the partitions of a request. */
interface Pass {
  readonly skipsWarming: boolean;
  readonly warming: Promise<void>[];
  readonly watched: Partition[];
  remainingBytes: number;
  isFirstRead: boolean;
  recordBytes: number;
  /** Waiting would not help: there is an error to tell, or more to read than fits. */
  isUrgent: boolean;
}

const FIRST_VERSION_WITH_ZSTD = 10;
const FIRST_VERSION_WITH_TOPIC_IDS = 13;
const READ_COMMITTED = 1;
/** Never null, which librdkafka cannot parse. */
const NO_RECORDS = Buffer.alloc(0);

/** A fetch from its arrival to its answer: it reads, and waits for appends while it has too little. */
export class PendingFetch {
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

    for (let skipsWarming = false, isOver = maxWaitMs <= 0; ;) {
      const pass: Pass = {
        skipsWarming,
        warming: [],
        watched: [],
        remainingBytes: maxBytes,
        isFirstRead: true,
        recordBytes: 0,
        isUrgent: false,
      };
      const responses = topics.map((topic) => this.#readTopic(topic, pass));
      skipsWarming = pass.warming.length > 0;
      // A read that fails here fails again in the next pass, which reports it.
      if (skipsWarming) await Promise.allSettled(pass.warming);
      else if (isOver || pass.isUrgent || pass.recordBytes >= minBytes || pass.watched.length === 0) return responses;
      else isOver = !(await this.#anyAppend(pass.watched, deadlineMs - clock.monotonicMs()));
    }
  }

  #readTopic({ topic, topicId, partitions }: TopicRequest, pass: Pass): TopicResponse {
    const { metadata, partitions: local } = this.#services;
    const usesId = this.#call.version >= FIRST_VERSION_WITH_TOPIC_IDS;
    const known = local.ofTopicId(usesId ? topicId : (metadata.topicsByName.get(topic)?.id ?? ''));
    const unknownCode = usesId && !known ? ErrorCode.UnknownTopicId : ErrorCode.UnknownTopicOrPartition;
    return {
      topic,
      topicId,
      partitions: partitions.map((wanted) => {
        const partition = known?.[wanted.partition];
        const result = partition
          ? this.#check(partition, wanted) || this.#readPartition(partition, wanted, pass)
          : unknownCode;
        if (typeof result !== 'number') return result;
        pass.isUrgent = true;
        return {
          partitionIndex: wanted.partition,
          errorCode: result,
          highWatermark: -1,
          abortedTransactions: null,
          records: NO_RECORDS,
        };
      }),
    };
  }

  #check(partition: Partition, { currentLeaderEpoch, fetchOffset, lastFetchedEpoch }: PartitionRequest): ErrorCode {
    const epochError = partition.checkEpoch(currentLeaderEpoch);
    if (epochError !== ErrorCode.None) return epochError;
    // A reader past the end that names its last epoch is told where the logs diverge instead.
    const isAhead =
      lastFetchedEpoch < 0 ? fetchOffset > partition.log.endOffset : lastFetchedEpoch > partition.leaderEpoch;
    if (fetchOffset < partition.log.startOffset || isAhead) return ErrorCode.OffsetOutOfRange;
    const cannotDecode =
      partition.config['compression.type'] === 'zstd' && this.#call.version < FIRST_VERSION_WITH_ZSTD;
    return cannotDecode ? ErrorCode.UnsupportedCompressionType : ErrorCode.None;
  }

  #readPartition(partition: Partition, wanted: PartitionRequest, pass: Pass): PartitionResponse | ErrorCode {
    const { highWatermark, log } = partition;
    const divergingEpoch = divergenceOf(partition, wanted);
    const hasRecords = !divergingEpoch && wanted.fetchOffset < highWatermark;
    pass.isUrgent ||= divergingEpoch !== undefined;
    pass.watched.push(partition);
    try {
      return {
        partitionIndex: wanted.partition,
        errorCode: ErrorCode.None,
        highWatermark,
        lastStableOffset: highWatermark,
        logStartOffset: log.startOffset,
        abortedTransactions: this.#request.isolationLevel === READ_COMMITTED ? [] : null,
        divergingEpoch,
        records: hasRecords ? this.#readRecords(partition, wanted, pass) : NO_RECORDS,
      };
    } catch (error) {
      this.#services.logger.error({ error }, 'Could not read a log');
      return ErrorCode.KafkaStorageError;
    }
  }

  #readRecords(
    partition: Partition,
    { fetchOffset: offset, partitionMaxBytes }: PartitionRequest,
    pass: Pass,
  ): PartitionResponse['records'] {
    const { contents } = partition.log;
    const maxBytes = Math.max(Math.min(partitionMaxBytes, pass.remainingBytes), 0);
    if (maxBytes === 0 && !pass.isFirstRead) return NO_RECORDS;

    const warming = pass.skipsWarming ? undefined : warmLog(contents, offset, maxBytes, this.#services.clock.now());
    if (warming) {
      pass.warming.push(warming);
      pass.remainingBytes -= Math.min(maxBytes, contents.size);
      pass.isFirstRead = false;
      return NO_RECORDS;
    }

    const read = readLog(contents, {
      offset,
      endOffset: partition.highWatermark,
      maxBytes,
      atLeastOneBatch: pass.isFirstRead,
    });
    if (!read) return NO_RECORDS;
    pass.remainingBytes -= read.region.length;
    pass.isUrgent ||= read.hasMore;
    if (read.hasRecords) {
      pass.isFirstRead = false;
      pass.recordBytes += read.region.length;
    }
    return read.region;
  }

  /** Resolves to false when the time is up or the client has gone. */
  #anyAppend(partitions: readonly Partition[], waitMs: number): Promise<boolean> {
    const { signal } = this.#call.connection;
    if (signal.aborted || waitMs <= 0) return Promise.resolve(false);
    return new Promise((resolve) => {
      const finish = (hasAppend: boolean): void => {
        for (const partition of partitions) partition.unwatch(onAppend);
        signal.removeEventListener('abort', giveUp);
        cancelTimer();
        resolve(hasAppend);
      };
      const onAppend = (): void => finish(true);
      const giveUp = (): void => finish(false);
      for (const partition of partitions) partition.watch(onAppend);
      signal.addEventListener('abort', giveUp);
      const cancelTimer = this.#services.clock.after(waitMs, giveUp);
    });
  }
}

/** Where the reader's copy of the log stops agreeing with this one, if it does (KIP-595). */
function divergenceOf(partition: Partition, { lastFetchedEpoch, fetchOffset }: PartitionRequest): EpochEnd | undefined {
  if (lastFetchedEpoch < 0) return undefined;
  const end = partition.endOfEpoch(lastFetchedEpoch);
  return end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset ? end : undefined;
}
