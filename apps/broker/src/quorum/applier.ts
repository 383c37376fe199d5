import type { Appended, Leadership, Ready, Response } from '@millrace/raft';
import { parseEndpoint } from '@millrace/service';
import { NotLeaderError, type MetadataLeader, type MetadataReader } from '../controller/metadata-log.ts';
import { CommitWaiters } from './commit-waiters.ts';

/** Hands a reader what has committed, and knows how far that has come and who leads. */
export class Applier {
  /** This node counts only once it has applied all earlier epochs. */
  leader: MetadataLeader | undefined;
  epoch = 0;
  endOffset = 0;
  /** Where the last entry that the reader was given ends. It sees none of Raft's own. */
  readerEndOffset = 0;
  readonly #nodeId: number;
  readonly #waiters = new CommitWaiters();
  #lastEntryEpoch = 0;
  #leaderCommit = { epoch: -1, offset: 0 };

  constructor(nodeId: number) {
    this.#nodeId = nodeId;
  }

  get isLeading(): boolean {
    return this.leader?.nodeId === this.#nodeId;
  }

  /** A new leader knows what is committed only once an entry of its own epoch is. */
  get isCaughtUp(): boolean {
    const { epoch, offset } = this.#leaderCommit;
    return this.isLeading || (epoch === this.epoch && this.#lastEntryEpoch === epoch && this.endOffset >= offset);
  }

  noteResponse(response: Response): void {
    if (response.kind !== 'entries' || response.epoch < this.#leaderCommit.epoch) return;
    this.#leaderCommit = { epoch: response.epoch, offset: response.commitOffset };
  }

  apply({ restore, committed, leadership }: Ready<unknown>, reader: MetadataReader): void {
    if (restore) {
      this.readerEndOffset = this.endOffset = restore.endOffset;
      this.#lastEntryEpoch = restore.epoch;
      reader.restore(restore.chunks, restore.endOffset);
    }
    for (const entry of committed) {
      this.endOffset = entry.offset + 1;
      this.#lastEntryEpoch = entry.epoch;
      // One at a time, so that every node sees the same offsets however its fetches were cut.
      if (entry.kind === 'data') reader.apply([entry.data], (this.readerEndOffset = this.endOffset));
      this.#waiters.applied(entry);
    }
    if (leadership && this.#follow(leadership)) reader.leaderChanged();
  }

  async whenApplied(appended: Appended & { ok: true }): Promise<void> {
    if (!this.isLeading) throw new NotLeaderError('This node does not lead the quorum yet.');
    if (appended.endOffset > this.endOffset) await this.#waiters.add(appended);
  }

  stop(reason: Error): void {
    this.leader = undefined;
    this.#waiters.rejectAll(reason);
  }

  /** Returns whether `leader` changed. */
  #follow({ epoch, leader, ready }: Leadership): boolean {
    const last = this.leader;
    const counts = leader !== null && (ready || leader.id !== this.#nodeId);
    if (this.isLeading) this.#waiters.rejectAll(new NotLeaderError('This node no longer leads the quorum.'));
    this.epoch = epoch;
    this.leader = counts ? { nodeId: leader.id, epoch, address: parseEndpoint(leader.address) } : undefined;
    return last !== this.leader;
  }
}
