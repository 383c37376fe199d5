import type { Clock } from '@millrace/service';
import type { JournaledWrite } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import { SafeOffsetTracker } from './safe-offset-tracker.ts';
import type { LogSettings, PartitionId } from './settings.ts';

/** How far ahead offsets are reserved, and so about the size of the gap that a power loss leaves. */
export const RESERVED_OFFSETS = 1_000_000;

export interface DurabilityTools {
  readonly clock: Clock;
  readonly journal: Journal;
  /** Syncs the log's own files, and tells the tracker. */
  syncFiles(): void;
  readonly onSafe: () => void;
}

/**
 * Chooses how each write gets to disk. The journal is the cheap way, but it can only continue a log whose earlier
 * bytes are safe too, and it may be full. Then the log syncs its own files, which also slows the producer down.
 */
export class LogDurability {
  readonly tracker: SafeOffsetTracker;
  readonly #id: PartitionId;
  readonly #tools: DurabilityTools;
  /** All below it is on disk or on its way there. */
  #securedOffset: number;
  /** The reservation that is on disk or on its way there. */
  #reservingOffset = 0;
  #hadDurableWrite = false;
  #hadUnsyncedWrite = false;
  #cancelTimedSync: (() => void) | undefined;

  constructor(id: PartitionId, durableOffset: number, tools: DurabilityTools) {
    this.tracker = new SafeOffsetTracker(durableOffset, tools.onSafe);
    this.#id = id;
    this.#tools = tools;
    this.#securedOffset = durableOffset;
  }

  secure(write: JournaledWrite, isRequired: boolean, settings: LogSettings): void {
    const range = { baseOffset: write.baseOffset, nextOffset: write.nextOffset };
    const unsyncedCount = range.nextOffset - Math.max(this.#securedOffset, this.tracker.durableOffset);
    const mustBeDurable =
      isRequired ||
      unsyncedCount >= settings.flushMessages ||
      settings.flushMs === 0 ||
      !this.#reserve(range.nextOffset);
    this.#hadDurableWrite ||= mustBeDurable;
    this.tracker.written(range, mustBeDurable);

    // Where producers of both kinds share a log, journaling every write spares the durable ones a sync of the segment.
    const followsSecured = unsyncedCount === range.nextOffset - range.baseOffset;
    const journaled = this.#hadDurableWrite && followsSecured && this.#tools.journal.addWrite(this.#id, write);
    if (journaled) void journaled.then(() => this.tracker.journaled(range));
    else if (mustBeDurable) this.#tools.syncFiles();
    else return this.#syncWithin(settings.flushMs);
    this.#securedOffset = range.nextOffset;
  }

  /** Returns the reservation that a checkpoint must carry on. An idle log gives its reservation up. */
  startCheckpoint(isFinal: boolean): number {
    const isIdle = !this.#hadUnsyncedWrite && this.#reservingOffset === this.tracker.reservedOffset;
    if (isIdle || isFinal) this.tracker.reserved((this.#reservingOffset = 0));
    this.#hadDurableWrite = this.#hadUnsyncedWrite = false;
    return this.#reservingOffset;
  }

  close(error: Error): void {
    this.#cancelTimedSync?.();
    this.tracker.rejectAll(error);
  }

  /** Renews the reservation well before it runs out. Returns whether it covers the offset, or soon will. */
  #reserve(offset: number): boolean {
    this.#hadUnsyncedWrite = true;
    if (offset + RESERVED_OFFSETS / 2 < this.#reservingOffset) return true;
    const wanted = offset + RESERVED_OFFSETS;
    const journaled = this.#tools.journal.addReservation(this.#id, wanted);
    if (journaled) {
      this.#reservingOffset = wanted;
      void journaled.then(() => this.tracker.reserved(wanted));
    }
    return offset < this.#reservingOffset;
  }

  #syncWithin(delayMs: number): void {
    if (delayMs === Infinity) return;
    this.#cancelTimedSync ??= this.#tools.clock.after(delayMs, () => {
      this.#cancelTimedSync = undefined;
      this.#tools.syncFiles();
    });
  }
}
