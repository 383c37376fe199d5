import { isOutOfSpace, StorageError } from '@millrace/log';
import type { ForeignCluster, QuorumDescription, Ready, ReplicaKey, Request, Response } from '@millrace/raft';
import { StartupError, type MetricFamily } from '@millrace/service';
import {
  NotLeaderError,
  type MetadataLeader,
  type MetadataLog,
  type MetadataReader,
} from '../controller/metadata-log.ts';
import { Applier } from './applier.ts';
import { adviceWithoutLeader, requireFitToVote, type QuorumOptions } from './member-options.ts';
import { openMember, type Member } from './open-member.ts';
import { quorumMetrics } from './quorum-metrics.ts';
import { QuorumPeers } from './quorum-peers.ts';
import { RaftDriver } from './raft-driver.ts';
import { VoterChanges } from './voter-changes.ts';

const ADVICE_AFTER_MS = 5000;
const MAX_HANDOVER_MS = 1000;
const STRANGER_WARNING_INTERVAL_MS = 30_000;

/** The metadata log as a Raft quorum keeps it. Every node is a member, and those that do not vote observe. */
export class Quorum implements MetadataLog {
  /** Resolves when this node can take no further part, and must stop. */
  readonly failed: Promise<Error>;
  readonly voterChanges: VoterChanges;
  readonly #options: QuorumOptions;
  readonly #member: Member;
  readonly #driver: RaftDriver;
  readonly #applier: Applier;
  readonly #joined: Promise<string>;
  #reader!: MetadataReader;
  #clusterId: string | undefined;
  #reportFailure!: (error: Error) => void;
  #reportJoined!: (clusterId: string) => void;
  #reportSuccessor: (() => void) | undefined;
  #cancelAdvice: (() => void) | undefined;
  #strangerWarnedAtMs = -Infinity;
  /** Undefined until `standForVoter`. */
  #candidacy: Promise<void> | undefined;

  private constructor(options: QuorumOptions, member: Member) {
    const { config, environment } = options;
    const peers = new QuorumPeers(environment);
    this.#options = options;
    this.#member = member;
    this.failed = new Promise((resolve) => (this.#reportFailure = resolve));
    this.#joined = new Promise((resolve) => (this.#reportJoined = resolve));
    this.#applier = new Applier(config.nodeId);
    this.#driver = new RaftDriver({
      nodeId: config.nodeId,
      raft: member.raft,
      storage: member.storage,
      peers,
      clock: environment.clock,
      onReady: (ready) => this.#onReady(ready),
      onResponse: (response) => this.#applier.noteResponse(response),
      onFailure: (error) => this.#fail(error),
    });
    this.voterChanges = new VoterChanges({
      driver: this.#driver,
      peers,
      fetchTimeoutMs: config.values['controller.quorum.fetch.timeout.ms'],
      whenApplied: (appended) => this.#applier.whenApplied(appended),
    });
    void member.storage.failed.then((error) => this.#fail(error));
  }

  static async open(options: QuorumOptions): Promise<Quorum> {
    return new Quorum(options, await openMember(options));
  }

  get clusterId(): string | undefined {
    return this.#clusterId;
  }

  get leader(): MetadataLeader | undefined {
    return this.#applier.leader;
  }

  get voterCount(): number {
    return this.#member.raft.voters.length;
  }

  get replicaKey(): ReplicaKey {
    const { id, directoryId } = this.#member.options;
    return { id, directoryId };
  }

  start(reader: MetadataReader): void {
    const { clock, logger } = this.#options.environment;
    this.#reader = reader;
    this.#cancelAdvice = clock.after(ADVICE_AFTER_MS, () => {
      if (!this.leader) logger.warn(`Found no leader. ${adviceWithoutLeader(this.#options, this.#member.raft.voters)}`);
    });
    this.#driver.wake();
  }

  /** Resolves to the cluster's id once this node has applied what a leader had committed. */
  whenJoined(): Promise<string> {
    return this.#joined;
  }

  async append(entries: readonly Buffer[]): Promise<void> {
    const appended = this.#applier.isLeading ? this.#driver.input((raft) => raft.propose(entries)) : undefined;
    if (appended?.ok) return this.#applier.whenApplied(appended);
    if (appended?.refusal === 'too-large') throw new RangeError('An entry is too large for the metadata log.');
    throw new NotLeaderError('This node does not lead the quorum.');
  }

  compact(chunks: readonly Buffer[]): void {
    this.#driver.input((raft) => raft.compact(this.#applier.readerEndOffset, chunks));
  }

  /** Undefined once this node has stopped. */
  answer(request: Request): Promise<Response | undefined> {
    return this.#driver.answer(request);
  }

  /** Undefined unless this node leads. Times are on the monotonic clock. */
  describe(): QuorumDescription | undefined {
    return this.#driver.input((raft, nowMs) => raft.describe(nowMs)) ?? undefined;
  }

  /** From now on, a controller without a vote can be added by Kafka's tool. log.dirs must be formatted by then. */
  standForVoter(): Promise<void> {
    const { config, environment } = this.#options;
    const { raft, candidateFile } = this.#member;
    const update = async (): Promise<void> => {
      const isVoter = raft.voters.some(({ id }) => id === config.nodeId);
      if (isVoter || !config.isController) return candidateFile.remove();
      environment.logger.warn('This controller has no vote until kafka-metadata-quorum add-controller gives it one');
      await candidateFile.write(this.replicaKey, await this.#joined);
    };
    return (this.#candidacy = Promise.resolve(this.#candidacy)
      .then(update)
      .catch((error: unknown) => environment.logger.warn({ error }, 'Could not update meta.properties')));
  }

  /** Resolves when another node leads, or when that has taken too long. */
  async resign(): Promise<void> {
    if (this.#driver.input((raft, nowMs) => raft.transferLeadership(nowMs)) !== null) return;
    const succeeded = new Promise<void>((resolve) => (this.#reportSuccessor = resolve));
    const cancel = this.#options.environment.clock.after(MAX_HANDOVER_MS, this.#reportSuccessor!);
    await succeeded;
    cancel();
  }

  metrics(): MetricFamily[] {
    return quorumMetrics(this.#applier, this.voterCount);
  }

  async close(): Promise<void> {
    try {
      await Promise.all([this.#stop(new NotLeaderError('This node is stopping.')), this.#candidacy]);
      await this.#member.storage.close();
    } finally {
      this.#member.locked.unlock();
    }
  }

  #onReady(ready: Ready<unknown>): void {
    const { raft, options } = this.#member;
    const { restore, committed, leadership, foreignClusters } = ready;
    for (const stranger of foreignClusters) this.#reportStranger(stranger);
    if (restore || committed.length > 0) this.#clusterId ??= raft.clusterId!;
    if (restore || committed.some(({ kind }) => kind === 'voters')) {
      requireFitToVote(this.#options.config, options, raft.voters);
      if (this.#candidacy) void this.standForVoter();
    }

    this.#applier.apply(ready, this.#reader);
    if (leadership && this.leader) {
      const { nodeId: leaderId, epoch } = this.leader;
      if (this.voterCount !== 1) this.#options.environment.logger.info({ leaderId, epoch }, 'The quorum has a leader');
      if (!this.#applier.isLeading) this.#reportSuccessor?.();
    }
    if (this.#cancelAdvice && this.#applier.isCaughtUp) {
      this.#cancelAdvice();
      this.#cancelAdvice = undefined;
      this.#reportJoined(this.#clusterId!);
    }
  }

  #reportStranger({ clusterId, nodeId, address, fatal }: ForeignCluster): void {
    const { clock, logger } = this.#options.environment;
    if (fatal) {
      throw new StartupError(
        `This node belongs to cluster ${this.#member.raft.clusterId}, but the controller at ${address} belongs to ` +
          `cluster ${clusterId}. Check controller.quorum.voters, cluster.id, log.dirs and metadata.log.dir.`,
      );
    }
    if (clock.monotonicMs() - this.#strangerWarnedAtMs < STRANGER_WARNING_INTERVAL_MS) return;
    this.#strangerWarnedAtMs = clock.monotonicMs();
    logger.warn({ nodeId, clusterId, address }, 'Refused a node of another cluster');
  }

  #fail(cause: Error): void {
    const message = `Cannot write the metadata in ${this.#member.locked.path}: ${cause.message}`;
    const lacksRoom = isOutOfSpace(cause) || isOutOfSpace(cause.cause);
    void this.#stop(new StorageError(message, { cause }));
    this.#reportFailure(lacksRoom ? new StartupError(`${message}. Make room on that disk, and start again.`) : cause);
  }

  #stop(reason: Error): Promise<void> {
    this.#cancelAdvice?.();
    this.#reportSuccessor?.();
    this.#applier.stop(reason);
    return this.#driver.stop();
  }
}
