import type { EntriesResponse, RequestBody, RequestFailure, Response, SnapshotResponse } from '../messages.ts';
import type { Replica } from '../replica.ts';
import { seated, type Endpoint } from '../voters.ts';
import type { Role, Transitions } from './role.ts';

/** A voter or observer in touch with the leader. It has one request out at a time. */
export class Follower implements Role {
  readonly #replica: Replica;
  readonly #transitions: Transitions;
  readonly #leader: Endpoint;
  #heardAtMs: number;
  /** Infinity while a request is out. */
  #fetchAtMs: number;
  #download: { readonly offer: SnapshotResponse; readonly chunks: Buffer[] } | null = null;

  constructor(replica: Replica, transitions: Transitions, leader: Endpoint) {
    this.#replica = replica;
    this.#transitions = transitions;
    this.#leader = leader;
    this.#heardAtMs = this.#fetchAtMs = replica.nowMs;
  }

  tick(): void {
    if (this.#replica.nowMs >= this.#giveUpAtMs) this.#giveUp();
  }

  flush(): void {
    const { nowMs, outbox, tuning, writes } = this.#replica;
    if (nowMs < this.#fetchAtMs || !writes.isLogDurable) return;
    this.#fetchAtMs = Infinity;
    const timeoutMs = tuning.fetchMaxWaitMs + tuning.requestTimeoutMs;
    outbox.request(this.#leader.address, this.#nextRequest(), timeoutMs, (outcome) => this.#onOutcome(outcome));
  }

  nextDeadlineMs(): number {
    return Math.min(this.#giveUpAtMs, this.#replica.writes.isLogDurable ? this.#fetchAtMs : Infinity);
  }

  get #giveUpAtMs(): number {
    return this.#heardAtMs + this.#replica.tuning.fetchTimeoutMs;
  }

  #giveUp(): void {
    const { key, log } = this.#replica;
    const place = seated(log.voters).filter(({ id }) => id !== this.#leader.id && id < key.id).length;
    this.#transitions.seek(this.#replica.turnMs(place));
  }

  #nextRequest(): RequestBody {
    if (!this.#download) return this.#replica.fetchRequest(this.#replica.tuning.fetchMaxWaitMs);
    const { offer, chunks } = this.#download;
    return { kind: 'fetch-snapshot', snapshotEndOffset: offer.snapshot.endOffset, chunkIndex: chunks.length };
  }

  #onOutcome(outcome: Response | RequestFailure): void {
    const { epoch, nowMs, tuning } = this.#replica;
    this.#fetchAtMs = nowMs + tuning.retryBackoffMs;
    if (outcome === 'failed') return;
    const isFromLeader =
      outcome !== 'refused' &&
      outcome.epoch === epoch &&
      outcome.from.id === this.#leader.id &&
      outcome.leader?.id === this.#leader.id;
    if (!isFromLeader) return this.#giveUp();
    if (this.#accept(outcome)) this.#heardAtMs = this.#fetchAtMs = nowMs;
  }

  #accept(response: Response): boolean {
    const { log } = this.#replica;
    switch (response.kind) {
      case 'entries':
        return this.#append(response);
      case 'diverging':
        log.truncate(Math.min(response.endOffset, log.endOfEpoch(response.lastEpoch).endOffset));
        return true;
      case 'snapshot':
        this.#download = { offer: response, chunks: [] };
        this.#installIfWhole();
        return true;
      case 'chunk':
        this.#download?.chunks.push(response.chunk);
        this.#installIfWhole();
        return true;
      default:
        this.#download = null;
        return false;
    }
  }

  #append({ entries, commitOffset }: EntriesResponse): boolean {
    const { epoch, log } = this.#replica;
    const { endOffset, lastEpoch } = log.end;
    const continuesLog = entries.every(
      (entry, index) =>
        entry.offset === endOffset + index &&
        entry.epoch >= (entries[index - 1]?.epoch ?? lastEpoch) &&
        entry.epoch <= epoch,
    );
    if (!continuesLog) return false;
    for (const entry of entries) log.append(entry);
    log.commit(commitOffset);
    return true;
  }

  #installIfWhole(): void {
    if (!this.#download || this.#download.chunks.length < this.#download.offer.chunkCount) return;
    this.#replica.log.install({ ...this.#download.offer.snapshot, chunks: this.#download.chunks });
    this.#download = null;
  }
}
