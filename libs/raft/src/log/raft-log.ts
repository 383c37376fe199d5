import { invariant } from '../invariant.ts';
import type { LogEnd } from '../messages.ts';
import type { Voter } from '../voters.ts';
import type { DurableState, Entry, Membership, Snapshot } from './durable-state.ts';
import type { WriteQueue } from './write-queue.ts';

/** Generous room for an entry's offset, epoch and kind on the wire, and for each voter that it lists. */
const OVERHEAD_BYTES = 32;
const VOTER_BYTES = 320;

type VotersEntry = Extract<Entry, { kind: 'voters' }>;

/** The last snapshot and the entries since. Every change is also queued for the disk. */
export class RaftLog {
  readonly #writes: WriteQueue;
  #snapshot: Snapshot | null;
  #entries: Entry[] = [];
  #votersEntries: VotersEntry[] = [];
  #commitOffset: number;

  constructor({ snapshot, entries }: DurableState, writes: WriteQueue) {
    this.#writes = writes;
    this.#snapshot = snapshot;
    this.#commitOffset = this.startOffset;
    for (const entry of entries) if (entry.offset >= this.startOffset) this.#push(entry);
  }

  get snapshot(): Snapshot | null {
    return this.#snapshot;
  }

  get startOffset(): number {
    return this.#snapshot?.endOffset ?? 0;
  }

  get endOffset(): number {
    return this.startOffset + this.#entries.length;
  }

  get end(): LogEnd {
    return { endOffset: this.endOffset, lastEpoch: this.#epochBefore(this.endOffset) };
  }

  get commitOffset(): number {
    return this.#commitOffset;
  }

  /** A change of voters holds from when it is appended, not from when it commits. */
  get membership(): Membership | null {
    return this.#votersEntries.at(-1) ?? this.#snapshot;
  }

  get voters(): readonly Voter[] {
    return this.membership?.voters ?? [];
  }

  /** The offset by which the present voters were in the log. */
  get votersEndOffset(): number {
    const latest = this.#votersEntries.at(-1);
    return latest ? latest.offset + 1 : this.startOffset;
  }

  get isChangingVoters(): boolean {
    return this.votersEndOffset > this.#commitOffset;
  }

  membershipBefore(offset: number): Membership | null {
    return this.#votersEntries.findLast((entry) => entry.offset < offset) ?? this.#snapshot;
  }

  /** Whether a log that ends so is known to be a prefix of this one. */
  contains({ endOffset, lastEpoch }: LogEnd): boolean {
    return endOffset >= this.startOffset && endOffset <= this.endOffset && this.#epochBefore(endOffset) === lastEpoch;
  }

  /** The end of the last epoch that is not above the given one, or else the start of the log. */
  endOfEpoch(epoch: number): LogEnd {
    const endOffset = this.startOffset + this.#entries.findLastIndex((entry) => entry.epoch <= epoch) + 1;
    return { endOffset, lastEpoch: this.#epochBefore(endOffset) };
  }

  slice(fromOffset: number, endOffset: number): Entry[] {
    return this.#entries.slice(fromOffset - this.startOffset, endOffset - this.startOffset);
  }

  /** As many entries as fit, but at least one if there is one. */
  read(fromOffset: number, maxBytes: number): Entry[] {
    let endOffset = fromOffset;
    for (let bytes = 0; endOffset < this.endOffset; endOffset++) {
      bytes += sizeInBytes(this.#entries[endOffset - this.startOffset]!);
      if (bytes > maxBytes && endOffset > fromOffset) break;
    }
    return this.slice(fromOffset, endOffset);
  }

  append(entry: Entry): void {
    this.#push(entry);
    this.#writes.append(entry);
  }

  commit(offset: number): void {
    this.#commitOffset = Math.max(this.#commitOffset, Math.min(offset, this.endOffset));
  }

  truncate(offset: number): void {
    if (offset >= this.endOffset) return;
    invariant(offset >= this.#commitOffset, `the leader lacks committed entry ${offset}`);
    this.#entries.length = offset - this.startOffset;
    this.#votersEntries = this.#votersEntries.filter((entry) => entry.offset < offset);
    this.#writes.truncate(offset);
  }

  compact(endOffset: number, chunks: readonly Buffer[]): void {
    if (endOffset <= this.startOffset) return;
    const { clusterId, voters } = this.membershipBefore(endOffset)!;
    this.#startFrom({ endOffset, epoch: this.#epochBefore(endOffset), clusterId, voters, chunks });
  }

  /** Replaces the log. Entries below the snapshot's end may have been counted, so they stay on disk until it is there. */
  install(snapshot: Snapshot): void {
    invariant(snapshot.endOffset > this.#commitOffset, 'a snapshot would undo committed entries');
    this.truncate(snapshot.endOffset);
    this.#startFrom(snapshot);
    this.commit(snapshot.endOffset);
  }

  #startFrom(snapshot: Snapshot): void {
    this.#entries = this.#entries.slice(snapshot.endOffset - this.startOffset);
    this.#votersEntries = this.#votersEntries.filter((entry) => entry.offset >= snapshot.endOffset);
    this.#snapshot = snapshot;
    this.#writes.saveSnapshot(snapshot);
  }

  #push(entry: Entry): void {
    invariant(entry.offset === this.endOffset, `entry ${entry.offset} follows a log that ends at ${this.endOffset}`);
    this.#entries.push(entry);
    if (entry.kind === 'voters') this.#votersEntries.push(entry);
  }

  #epochBefore(offset: number): number {
    return (offset > this.startOffset ? this.#entries[offset - this.startOffset - 1] : this.#snapshot)?.epoch ?? 0;
  }
}

function sizeInBytes(entry: Entry): number {
  if (entry.kind === 'data') return OVERHEAD_BYTES + entry.data.length;
  return OVERHEAD_BYTES + (entry.kind === 'voters' ? entry.voters.length * VOTER_BYTES : 0);
}
