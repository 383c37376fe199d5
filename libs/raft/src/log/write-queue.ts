import { invariant } from '../invariant.ts';
import type { DurableState, Entry, HardState, Snapshot, Write } from './durable-state.ts';

type OpenWrite = { -readonly [Part in keyof Write]: Write[Part] } & { entries: Entry[] };

/** Gathers changes into writes, and knows what the disk has confirmed. */
export class WriteQueue {
  #open: OpenWrite | null = null;
  /** Writes that were handed out, and how much of today's log each will make durable. */
  #unconfirmed: { readonly sequence: number; readonly sinceMs: number; endOffset: number }[] = [];
  #lastSequence = 0;
  #hardStateSequence = 0;
  #logSequence = 0;
  #durableSequence = 0;
  #durableEndOffset: number;

  constructor({ snapshot, entries }: DurableState) {
    this.#durableEndOffset = Math.max(snapshot?.endOffset ?? 0, (entries.at(-1)?.offset ?? -1) + 1);
  }

  get durableEndOffset(): number {
    return this.#durableEndOffset;
  }

  get durableSequence(): number {
    return this.#durableSequence;
  }

  /** The write that holds the present epoch and vote. */
  get hardStateSequence(): number {
    return this.#hardStateSequence;
  }

  /** Whether the disk ends where the log does. A compaction under way does not change that. */
  get isLogDurable(): boolean {
    return this.#logSequence <= this.#durableSequence;
  }

  /** When the oldest unconfirmed write was handed out; Infinity if there is none. */
  get waitingSinceMs(): number {
    return this.#unconfirmed[0]?.sinceMs ?? Infinity;
  }

  saveHardState(hardState: HardState): void {
    this.#write().hardState = hardState;
    this.#hardStateSequence = this.#lastSequence;
  }

  saveSnapshot(snapshot: Snapshot): void {
    const write = this.#write();
    write.snapshot = snapshot;
    write.entries = write.entries.filter((entry) => entry.offset >= snapshot.endOffset);
    if (snapshot.endOffset > this.#durableEndOffset) this.#logSequence = write.sequence;
  }

  append(entry: Entry): void {
    this.#write().entries.push(entry);
    this.#logSequence = this.#lastSequence;
  }

  truncate(offset: number): void {
    const write = this.#write();
    write.truncateTo = Math.min(write.truncateTo ?? offset, offset);
    write.entries = write.entries.filter((entry) => entry.offset < offset);
    this.#logSequence = write.sequence;
    this.#durableEndOffset = Math.min(this.#durableEndOffset, offset);
    for (const earlier of this.#unconfirmed) earlier.endOffset = Math.min(earlier.endOffset, offset);
  }

  take(logEndOffset: number, nowMs: number): Write | null {
    const write = this.#open;
    if (write) this.#unconfirmed.push({ sequence: write.sequence, sinceMs: nowMs, endOffset: logEndOffset });
    this.#open = null;
    return write;
  }

  confirm(sequence: number): void {
    if (sequence <= this.#durableSequence) return;
    const write = this.#unconfirmed.find((candidate) => candidate.sequence === sequence);
    invariant(write !== undefined, `write ${sequence} was never handed out`);
    this.#durableSequence = sequence;
    this.#durableEndOffset = write.endOffset;
    this.#unconfirmed = this.#unconfirmed.filter((later) => later.sequence > sequence);
  }

  #write(): OpenWrite {
    this.#open ??= { sequence: ++this.#lastSequence, hardState: null, truncateTo: null, snapshot: null, entries: [] };
    return this.#open;
  }
}
