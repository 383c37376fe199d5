import { matchesCrc, writeCrc } from './batch-crc.ts';
import {
  Attribute,
  BATCH_HEADER_BYTES,
  COMPRESSIONS,
  FieldAt,
  LOG_OVERHEAD_BYTES,
  MAGIC,
  NO_SEQUENCE,
  type Compression,
} from './batch-layout.ts';
import { CorruptRecordsError } from './errors.ts';
import { readInt32, readInt64, writeInt32, writeInt64 } from './integers.ts';

/**
 * A view of one record batch (magic 2); it copies nothing. `bytes`, `hasValidCrc` and the
 * timestamp setters need the whole batch to be present, and all else only its header.
 */
export class Batch {
  readonly #buffer: Buffer;
  readonly #start: number;

  constructor(bytes: Buffer, start = 0) {
    this.#buffer = bytes;
    this.#start = start;
  }

  /** Of the whole batch, in bytes. */
  get size(): number {
    return LOG_OVERHEAD_BYTES + readInt32(this.#buffer, this.#start + FieldAt.length);
  }

  get baseOffset(): number {
    return readInt64(this.#buffer, this.#start + FieldAt.baseOffset);
  }

  get lastOffsetDelta(): number {
    return readInt32(this.#buffer, this.#start + FieldAt.lastOffsetDelta);
  }

  get lastOffset(): number {
    return this.baseOffset + this.lastOffsetDelta;
  }

  get nextOffset(): number {
    return this.lastOffset + 1;
  }

  get partitionLeaderEpoch(): number {
    return readInt32(this.#buffer, this.#start + FieldAt.partitionLeaderEpoch);
  }

  get magic(): number {
    return this.#buffer[this.#start + FieldAt.magic]!;
  }

  get compression(): Compression {
    const id = this.#buffer[this.#start + FieldAt.flags]! & Attribute.compression;
    return COMPRESSIONS[id] ?? throwUnknownCompression(id);
  }

  /** Unlike `compression`, safe to ask of bytes that have not been checked. */
  uses(compression: Compression): boolean {
    return COMPRESSIONS[this.#buffer[this.#start + FieldAt.flags]! & Attribute.compression] === compression;
  }

  get hasLogAppendTime(): boolean {
    return (this.#buffer[this.#start + FieldAt.flags]! & Attribute.logAppendTime) !== 0;
  }

  get isTransactional(): boolean {
    return (this.#buffer[this.#start + FieldAt.flags]! & Attribute.transactional) !== 0;
  }

  get isControl(): boolean {
    return (this.#buffer[this.#start + FieldAt.flags]! & Attribute.control) !== 0;
  }

  get baseTimestamp(): number {
    return readInt64(this.#buffer, this.#start + FieldAt.baseTimestamp);
  }

  get maxTimestamp(): number {
    return readInt64(this.#buffer, this.#start + FieldAt.maxTimestamp);
  }

  /** When compaction may drop this batch's tombstones. It takes the base timestamp's place (KIP-534). */
  get deleteHorizonMs(): number | undefined {
    return this.#buffer[this.#start + FieldAt.flags]! & Attribute.deleteHorizon ? this.baseTimestamp : undefined;
  }

  get producerId(): number {
    return readInt64(this.#buffer, this.#start + FieldAt.producerId);
  }

  get producerEpoch(): number {
    return readInt32(this.#buffer, this.#start + FieldAt.producerEpoch) >> 16;
  }

  get baseSequence(): number {
    return readInt32(this.#buffer, this.#start + FieldAt.baseSequence);
  }

  /** Sequences wrap from 2^31 - 1 to 0, even inside a batch. */
  get lastSequence(): number {
    const { baseSequence } = this;
    return baseSequence === NO_SEQUENCE ? NO_SEQUENCE : (baseSequence + this.lastOffsetDelta) & 0x7fffffff;
  }

  get recordCount(): number {
    return readInt32(this.#buffer, this.#start + FieldAt.recordCount);
  }

  get hasPlausibleHeader(): boolean {
    return this.magic === MAGIC && this.size >= BATCH_HEADER_BYTES && this.lastOffsetDelta >= 0;
  }

  get bytes(): Buffer {
    const { size } = this;
    const isWholeBuffer = this.#start === 0 && size === this.#buffer.length;
    return isWholeBuffer ? this.#buffer : this.#buffer.subarray(this.#start, this.#start + size);
  }

  get hasValidCrc(): boolean {
    const { size } = this;
    const end = this.#start + size;
    return size >= BATCH_HEADER_BYTES && end <= this.#buffer.length && matchesCrc(this.#buffer, this.#start, end);
  }

  stamp(baseOffset: number, leaderEpoch: number): void {
    writeInt64(this.#buffer, this.#start + FieldAt.baseOffset, baseOffset);
    writeInt32(this.#buffer, this.#start + FieldAt.partitionLeaderEpoch, leaderEpoch);
  }

  /** Marks the batch as carrying its records' own times, of which `timestampMs` is the latest. */
  setMaxTimestamp(timestampMs: number): void {
    this.#buffer[this.#start + FieldAt.flags]! &= ~Attribute.logAppendTime;
    writeMaxTimestamp(this.bytes, timestampMs);
  }

  /** Gives every record the time `timestampMs`, whatever its own says. */
  setLogAppendTime(timestampMs: number): void {
    this.#buffer[this.#start + FieldAt.flags]! |= Attribute.logAppendTime;
    writeMaxTimestamp(this.bytes, timestampMs);
  }
}

/** The whole batches in `bytes`. A fetch may end in part of one, which is left out. */
export function* batchesIn(bytes: Buffer): Generator<Batch> {
  for (let start = 0; start + BATCH_HEADER_BYTES <= bytes.length;) {
    const batch = new Batch(bytes, start);
    if (!batch.hasPlausibleHeader) throw new CorruptRecordsError(`No record batch of magic 2 starts at byte ${start}.`);
    start += batch.size;
    if (start <= bytes.length) yield batch;
  }
}

function throwUnknownCompression(id: number): never {
  throw new CorruptRecordsError(`The batch has the unknown compression type ${id}.`);
}

function writeMaxTimestamp(bytes: Buffer, timestampMs: number): void {
  writeInt64(bytes, FieldAt.maxTimestamp, timestampMs);
  writeCrc(bytes);
}
