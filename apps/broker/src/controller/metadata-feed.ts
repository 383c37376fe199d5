import type { Logger } from '@millrace/service';
import { ChangeDecoder, encodeChange } from './change-codec.ts';
import { MetadataImage } from './metadata-image.ts';
import type { MetadataLog, MetadataReader } from './metadata-log.ts';
import type { MetadataRecord } from './metadata-records.ts';

export type ChangeListener = (records: readonly MetadataRecord[]) => void;

const MIN_RECORDS_BETWEEN_SNAPSHOTS = 20_000;
const MIN_BYTES_BETWEEN_SNAPSHOTS = 8 << 20;

/** Turns the committed entries of the metadata log into this node's image, one whole change at a time. */
export class MetadataFeed implements MetadataReader {
  readonly image = new MetadataImage();
  readonly #log: Pick<MetadataLog, 'compact'>;
  readonly #logger: Logger;
  readonly #changeListeners = new Set<ChangeListener>();
  readonly #leaderListeners = new Set<() => void>();
  readonly #waiters = new Set<{ readonly offset: number; resolve(): void }>();
  #decoder = new ChangeDecoder();
  #offset = 0;
  #recordsInLog = 0;
  #snapshotBytes = 0;
  #bytesSinceSnapshot = 0;

  constructor(log: Pick<MetadataLog, 'compact'>, logger: Logger) {
    this.#log = log;
    this.#logger = logger;
  }

  /** How far the log has been applied. */
  get offset(): number {
    return this.#offset;
  }

  /** The listener runs as soon as the image has taken in a change, until the returned function is called. */
  onChange(listener: ChangeListener): () => void {
    this.#changeListeners.add(listener);
    return () => void this.#changeListeners.delete(listener);
  }

  onLeaderChange(listener: () => void): () => void {
    this.#leaderListeners.add(listener);
    return () => void this.#leaderListeners.delete(listener);
  }

  async whenApplied(offset: number): Promise<void> {
    if (offset > this.#offset) await new Promise<void>((resolve) => this.#waiters.add({ offset, resolve }));
  }

  apply(entries: readonly Buffer[], endOffset: number): void {
    this.#advanceTo(endOffset);
    this.#bytesSinceSnapshot += sizeInBytes(entries);
    for (const entry of entries) {
      const records = this.#decoder.push(entry);
      if (!records) continue;
      // An empty change takes room in the log too.
      this.#recordsInLog += Math.max(records.length, 1);
      this.#publish(records);
    }
    if (this.#decoder.isBetweenChanges) this.#offerSnapshotIfDue();
  }

  /** The snapshot is applied as one change, which first removes what it lacks. So the image keeps its objects. */
  restore(chunks: readonly Buffer[], endOffset: number): void {
    this.#decoder = new ChangeDecoder();
    const records = chunks.flatMap((chunk) => this.#decoder.push(chunk) ?? []);
    if (!this.#decoder.isBetweenChanges) throw new Error('A snapshot of the metadata lacks its end.');
    this.#advanceTo(endOffset);
    this.#countFrom(chunks, records.length);
    this.#publish([...this.image.removalsFor(records), ...records]);
    this.#logger.debug({ offset: endOffset, records: records.length }, 'Loaded a snapshot of the metadata');
  }

  leaderChanged(): void {
    for (const listener of this.#leaderListeners) listener();
  }

  /** Waiters go on only after this turn, when the entries have been applied. */
  #advanceTo(offset: number): void {
    this.#offset = offset;
    for (const waiter of this.#waiters) {
      if (waiter.offset > offset) continue;
      this.#waiters.delete(waiter);
      waiter.resolve();
    }
  }

  #publish(records: readonly MetadataRecord[]): void {
    if (records.length === 0) return;
    for (const record of records) this.image.apply(record);
    for (const listener of this.#changeListeners) listener(records);
  }

  #offerSnapshotIfDue(): void {
    const liveRecords = this.image.partitionCount + 2 * this.image.topicsById.size;
    const hasManyRecords = this.#recordsInLog >= 2 * liveRecords + MIN_RECORDS_BETWEEN_SNAPSHOTS;
    const hasManyBytes = this.#bytesSinceSnapshot >= this.#snapshotBytes + MIN_BYTES_BETWEEN_SNAPSHOTS;
    if (!hasManyRecords && !hasManyBytes) return;
    const chunks = encodeChange(this.image.snapshot());
    this.#countFrom(chunks, liveRecords);
    this.#log.compact(chunks);
  }

  #countFrom(snapshot: readonly Buffer[], recordCount: number): void {
    this.#recordsInLog = recordCount;
    this.#snapshotBytes = sizeInBytes(snapshot);
    this.#bytesSinceSnapshot = 0;
  }
}

function sizeInBytes(buffers: readonly Buffer[]): number {
  return buffers.reduce((sum, { length }) => sum + length, 0);
}
