import { partitionKey } from '@millrace/log';
import { ErrorCode, type FetchRequest } from '@millrace/protocol';
import type { Clock, Logger } from '@millrace/service';
import type { MetadataImage } from '../controller/metadata-image.ts';
import type { Leadership } from './leadership.ts';
import type { Partition } from './partition.ts';
import type { Partitions } from './partitions.ts';
import {
  divergenceOf,
  NO_RECORDS,
  ReadPass,
  refusedPartition,
  type PartitionRequest,
  type PartitionResponse,
  type TopicResponse,
} from './read-pass.ts';

export interface SessionContext {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metadata: MetadataImage;
  readonly partitions: Partitions;
}

interface Entry {
  readonly topicId: string;
  readonly markDue: () => void;
  wanted: PartitionRequest;
  watched: Partition | undefined;
  /** The leadership that has been told of `wanted`. */
  reportedTo: Leadership | undefined;
  sentHighWatermark: number;
  sentStartOffset: number;
}

interface Outcome {
  readonly response?: PartitionResponse;
  readonly staysDue?: boolean;
  readonly mayLinger?: boolean;
}

/** News of the high watermark waits this long for records to travel with, which saves a busy follower a round trip. */
const LIMITS_LINGER_MS = 5;

/** One follower's partitions. A fetch costs as much as has changed, however many partitions there are. */
export class ReplicaSession {
  readonly id: number;
  readonly #follower: FetchRequest['replicaState'];
  readonly #context: SessionContext;
  readonly #entries = new Map<string, Entry>();
  /** Those that may have something to send. One that was sent records comes back at the end, so none starves. */
  readonly #due = new Set<Entry>();
  #nextEpoch = 0;
  /** Pages have just been loaded, so the next pass reads without asking for them again. */
  #isWarm = false;
  #wake: (() => void) | undefined;
  #isClosed = false;

  constructor(id: number, follower: FetchRequest['replicaState'], context: SessionContext) {
    this.id = id;
    this.#follower = follower;
    this.#context = context;
  }

  /** Returns whether a request with this epoch is the next one. */
  begin(epoch: number): boolean {
    if (epoch !== this.#nextEpoch) return false;
    this.#nextEpoch = (epoch % 0x7fff_ffff) + 1;
    return true;
  }

  async fetch(request: FetchRequest): Promise<TopicResponse[]> {
    const { clock } = this.#context;
    this.#takeIn(request);
    let deadlineMs = clock.monotonicMs() + request.maxWaitMs;
    const responses = new Map<Entry, PartitionResponse>();
    for (let isOver = false; !this.#isClosed;) {
      const pass = new ReadPass(request.maxBytes, this.#isWarm, clock);
      this.#isWarm = false;
      const isUrgent = this.#answerDue(pass, responses);
      // Cold pages go on loading behind an answer, so that a replica that catches up does not hold the others back.
      const warmed = pass.warming.length > 0 && Promise.allSettled(pass.warming).then(() => (this.#isWarm = true));
      if (isUrgent || isOver) return byTopic(responses);
      if (responses.size > 0) deadlineMs = Math.min(deadlineMs, clock.monotonicMs() + LIMITS_LINGER_MS);
      if (warmed) await warmed;
      else isOver = !(await this.#anyChange(deadlineMs - clock.monotonicMs()));
    }
    return [];
  }

  refresh(): void {
    for (const entry of this.#entries.values()) entry.markDue();
  }

  close(): void {
    this.#isClosed = true;
    for (const entry of this.#entries.values()) entry.watched?.unwatch(entry.markDue);
    this.#wake?.();
  }

  #takeIn({ topics, forgottenTopicsData }: FetchRequest): void {
    for (const { topicId, partitions } of topics) {
      for (const wanted of partitions) {
        const key = partitionKey(topicId, wanted.partition);
        const entry = this.#entries.get(key) ?? this.#newEntry(topicId, wanted);
        this.#entries.set(key, entry);
        entry.wanted = wanted;
        entry.reportedTo = undefined;
        this.#due.add(entry);
      }
    }
    for (const { topicId, partitions } of forgottenTopicsData) {
      for (const key of partitions.map((index) => partitionKey(topicId, index))) {
        const entry = this.#entries.get(key);
        if (!entry) continue;
        entry.watched?.unwatch(entry.markDue);
        this.#entries.delete(key);
        this.#due.delete(entry);
      }
    }
  }

  #newEntry(topicId: string, wanted: PartitionRequest): Entry {
    const markDue = (): void => {
      this.#due.add(entry);
      this.#wake?.();
    };
    const entry: Entry = {
      topicId,
      markDue,
      wanted,
      watched: undefined,
      reportedTo: undefined,
      sentHighWatermark: -1,
      sentStartOffset: -1,
    };
    return entry;
  }

  /** Adds to the responses. Returns whether any says more than where the log's limits are. */
  #answerDue(pass: ReadPass, responses: Map<Entry, PartitionResponse>): boolean {
    let isUrgent = false;
    for (const entry of Array.from(this.#due)) {
      const { response, staysDue = false, mayLinger = false } = this.#answer(entry, pass);
      if (!staysDue) this.#due.delete(entry);
      if (!response) continue;
      responses.set(entry, response);
      isUrgent ||= !mayLinger;
    }
    return isUrgent;
  }

  #answer(entry: Entry, pass: ReadPass): Outcome {
    const { wanted } = entry;
    const partitionIndex = wanted.partition;
    const leadership = this.#leadershipOf(entry);
    if (typeof leadership === 'number') return { response: refusedPartition(partitionIndex, leadership) };

    const { log } = leadership.partition;
    const divergingEpoch = divergenceOf(leadership, wanted);
    if (divergingEpoch) return { response: { ...refusedPartition(partitionIndex, ErrorCode.None), divergingEpoch } };
    // Records that it has before this log's start, from an epoch that is forgotten here, may never have been committed.
    const isUnverifiable =
      wanted.logStartOffset < log.startOffset &&
      wanted.lastFetchedEpoch < (log.contents.epochs.all[0]?.epoch ?? Infinity);
    if (isUnverifiable || wanted.fetchOffset < log.startOffset || wanted.fetchOffset > log.endOffset) {
      return { response: refusedPartition(partitionIndex, ErrorCode.OffsetOutOfRange, log.startOffset) };
    }

    if (entry.reportedTo !== leadership) {
      entry.reportedTo = leadership;
      const { replicaId: brokerId, replicaEpoch: brokerEpoch } = this.#follower;
      leadership.followerFetched({
        brokerId,
        brokerEpoch,
        startOffset: wanted.logStartOffset,
        endOffset: wanted.fetchOffset,
      });
    }
    try {
      return this.#read(entry, leadership.partition, pass);
    } catch (error) {
      this.#context.logger.error({ error }, 'Could not read a log');
      return { response: refusedPartition(partitionIndex, ErrorCode.KafkaStorageError) };
    }
  }

  /** Followers read what is only written yet, so that their syncs run beside the leader's. */
  #read(entry: Entry, { log, config, metadata }: Partition, pass: ReadPass): Outcome {
    const { highWatermark, startOffset: logStartOffset, contents } = log;
    const throttle = this.#context.partitions.leaderThrottle;
    const isThrottled =
      throttle.covers(config['leader.replication.throttled.replicas'], metadata.index) &&
      !metadata.isr.includes(this.#follower.replicaId);
    const read =
      isThrottled && throttle.isExhausted ? undefined : pass.read(log, entry.wanted, contents.nextOffset, true);
    if (isThrottled && read) throttle.spend(read.region.length);

    const staysDue = !read && entry.wanted.fetchOffset < contents.nextOffset;
    if (!read && highWatermark === entry.sentHighWatermark && logStartOffset === entry.sentStartOffset)
      return { staysDue };
    entry.sentHighWatermark = highWatermark;
    entry.sentStartOffset = logStartOffset;
    const records = read?.region ?? NO_RECORDS;
    return {
      response: { partitionIndex: metadata.index, highWatermark, logStartOffset, abortedTransactions: null, records },
      staysDue,
      mayLinger: !read,
    };
  }

  #leadershipOf(entry: Entry): Leadership | ErrorCode {
    const { metadata, partitions } = this.#context;
    const partition = partitions.find(metadata.topicsById.get(entry.topicId), entry.wanted.partition);
    if (typeof partition === 'number') return partition;
    if (partition !== entry.watched) (entry.watched = partition).watch(entry.markDue);
    const isReplica = partition.metadata.replicas.includes(this.#follower.replicaId);
    return isReplica ? partition.leadershipAt(entry.wanted.currentLeaderEpoch) : ErrorCode.NotLeaderOrFollower;
  }

  /** Resolves to false when the time is up. */
  #anyChange(waitMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (hasChanged: boolean): void => {
        this.#wake = undefined;
        cancelTimer();
        resolve(hasChanged);
      };
      const cancelTimer = this.#context.clock.after(waitMs, () => finish(false));
      this.#wake = () => finish(true);
    });
  }
}

function byTopic(responses: ReadonlyMap<Entry, PartitionResponse>): TopicResponse[] {
  const topics = new Map<string, PartitionResponse[]>();
  for (const [{ topicId }, response] of responses) {
    if (!topics.has(topicId)) topics.set(topicId, []);
    topics.get(topicId)!.push(response);
  }
  return Array.from(topics, ([topicId, partitions]) => ({ topicId, partitions }));
}
