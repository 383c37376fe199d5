import { partitionKey } from '@millrace/log';
import { ErrorCode, errorName, Fetch, type FetchResponse, type RequestInput } from '@millrace/protocol';
import { formatEndpoint, type Clock, type Logger } from '@millrace/service';
import type { BrokerConfig } from '../config/index.ts';
import type { Peer } from '../network/peer.ts';
import { copyFromLeader } from './copy-from-leader.ts';
import type { Partition } from './partition.ts';
import type { Throttle } from './throttle.ts';

export interface FetcherContext {
  readonly config: BrokerConfig;
  readonly brokerEpoch: number;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly throttle: Throttle;
}

type FetchInput = RequestInput<typeof Fetch>;

/** A partition that is followed under one leader epoch. */
interface Followed {
  readonly partition: Partition;
  readonly leaderEpoch: number;
  isInSession: boolean;
  isSetAside: boolean;
  pausedUntilMs: number;
}

const FETCH_VERSION = 17;
const FAILURE_PAUSE_MS = 1000;

/** Copies the partitions that one other broker leads. After the first, each fetch names only what has changed. */
export class ReplicaFetcher {
  readonly #peer: Peer;
  readonly #context: FetcherContext;
  readonly #followed = new Map<string, Followed>();
  readonly #changed = new Set<Followed>();
  /** A new object for each session, so that a round can tell when its session was given up under it. */
  #session = { id: 0, epoch: 0 };
  #wake: (() => void) | undefined;
  #isClosed = false;

  constructor(peer: Peer, context: FetcherContext) {
    this.#peer = peer;
    this.#context = context;
    context.clock.soon(() => void this.#run());
  }

  get isEmpty(): boolean {
    return this.#followed.size === 0;
  }

  add(partition: Partition): void {
    const { topicId, index, leaderEpoch } = partition.metadata;
    this.#followed.set(partitionKey(topicId, index), {
      partition,
      leaderEpoch,
      isInSession: false,
      isSetAside: false,
      pausedUntilMs: 0,
    });
    this.#restart();
  }

  remove({ metadata }: Partition): void {
    this.#followed.delete(partitionKey(metadata.topicId, metadata.index));
    this.#restart();
  }

  close(): void {
    this.#isClosed = true;
    this.#followed.clear();
    this.#restart();
  }

  /** Breaks off the fetch that waits at the leader, so that a change takes effect at once. */
  #restart(): void {
    this.#session = { id: 0, epoch: 0 };
    this.#peer.disconnect();
    this.#wake?.();
  }

  async #run(): Promise<void> {
    const { clock, config, logger } = this.#context;
    let hasWarned = false;
    while (!this.#isClosed) {
      const session = this.#session;
      try {
        await this.#fetchOnce(session);
        hasWarned = false;
      } catch (error) {
        if (session !== this.#session) continue;
        const fields = { leader: formatEndpoint(this.#peer.endpoint), reason: (error as Error).message };
        if (!hasWarned) logger.info(fields, 'Cannot fetch from a leader, and will keep trying');
        hasWarned = true;
        this.#session = { id: 0, epoch: 0 };
        await new Promise<void>((resolve) => {
          const cancel = clock.after(config.values['replica.fetch.backoff.ms'], resolve);
          this.#wake = () => (cancel(), resolve());
        });
      }
    }
  }

  async #fetchOnce(session: { id: number; epoch: number }): Promise<void> {
    const { values, nodeId } = this.#context.config;
    if (session.epoch === 0) {
      this.#changed.clear();
      for (const followed of this.#followed.values())
        this.#changed.add(Object.assign(followed, { isInSession: false }));
      // A former leader may have unsynced writes, and a fetch vouches that all below its offset is on disk.
      await Promise.all(
        [...this.#changed].flatMap(
          (followed) => this.#unlessTruncating(followed, followed.partition.log.whenDurable()) ?? [],
        ),
      );
      if (session !== this.#session) return;
    }

    const maxWaitMs = values['replica.fetch.wait.max.ms'];
    const request = {
      replicaState: { replicaId: nodeId, replicaEpoch: this.#context.brokerEpoch },
      maxWaitMs,
      minBytes: 1,
      maxBytes: values['replica.fetch.response.max.bytes'],
      sessionId: session.id,
      sessionEpoch: session.epoch,
      ...this.#takeChanges(),
    };
    const timeoutMs = maxWaitMs + values['replica.socket.timeout.ms'];
    const response = await this.#peer.call(Fetch, request, { version: FETCH_VERSION, timeoutMs });
    if (session !== this.#session) return;
    if (response.errorCode !== ErrorCode.None) throw new Error(errorName(response.errorCode));
    session.id = response.sessionId;
    session.epoch = (session.epoch % 0x7fff_ffff) + 1;
    await Promise.all(
      response.responses.flatMap(({ topicId, partitions }) =>
        partitions.flatMap((each) => this.#copy(topicId, each) ?? []),
      ),
    );
  }

  #takeChanges(): Pick<FetchInput, 'topics' | 'forgottenTopicsData'> {
    const { clock, config, throttle } = this.#context;
    const nowMs = clock.monotonicMs();
    const topics = new Map<string, FetchInput['topics'][number]['partitions'][number][]>();
    const forgottenTopicsData = [];
    for (const followed of this.#changed) {
      const { log, metadata } = followed.partition;
      if (
        followed.isSetAside ||
        followed.pausedUntilMs > nowMs ||
        (throttle.isExhausted && this.#isThrottled(followed))
      ) {
        if (followed.isInSession) forgottenTopicsData.push({ topicId: metadata.topicId, partitions: [metadata.index] });
        followed.isInSession = false;
        continue;
      }
      this.#changed.delete(followed);
      followed.isInSession = true;
      if (!topics.has(metadata.topicId)) topics.set(metadata.topicId, []);
      topics.get(metadata.topicId)!.push({
        partition: metadata.index,
        currentLeaderEpoch: followed.leaderEpoch,
        fetchOffset: log.endOffset,
        lastFetchedEpoch: log.contents.epochs.latest,
        logStartOffset: log.startOffset,
        partitionMaxBytes: config.values['replica.fetch.max.bytes'],
      });
    }
    return { topics: Array.from(topics, ([topicId, partitions]) => ({ topicId, partitions })), forgottenTopicsData };
  }

  #copy(topicId: string, answer: FetchResponse['responses'][number]['partitions'][number]): Promise<void> | undefined {
    const { clock, logger, throttle } = this.#context;
    const key = partitionKey(topicId, answer.partitionIndex);
    const followed = this.#followed.get(key);
    if (!followed?.isInSession) return undefined;
    if (this.#isThrottled(followed)) throttle.spend(answer.records?.length ?? 0);

    const isCurrent = (): boolean => this.#followed.get(key) === followed;
    const markChanged = (): void => {
      if (isCurrent()) this.#changed.add(followed);
    };
    const copied = copyFromLeader(followed.partition, answer, { isCurrent, markChanged, logger })?.then(
      markChanged,
      (error: unknown) => {
        if (isCurrent()) logger.warn({ error, ...followed.partition.log.id }, 'Could not copy from the leader');
        followed.pausedUntilMs = clock.monotonicMs() + FAILURE_PAUSE_MS;
        markChanged();
      },
    );
    return this.#unlessTruncating(followed, copied);
  }

  /** A truncation takes a checkpoint, which the other partitions must not wait for. Its partition rejoins afterwards. */
  #unlessTruncating(followed: Followed, work: Promise<void> | undefined): Promise<void> | undefined {
    if (followed.isSetAside) return undefined;
    if (!work || !followed.partition.log.isTruncating) return work;
    followed.isSetAside = true;
    this.#changed.add(followed);
    void work.then(() => {
      followed.isSetAside = false;
      this.#restart();
    });
    return undefined;
  }

  #isThrottled({ partition }: Followed): boolean {
    const replicas = partition.config['follower.replication.throttled.replicas'];
    return this.#context.throttle.covers(replicas, partition.metadata.index) && !partition.isInSync;
  }
}
