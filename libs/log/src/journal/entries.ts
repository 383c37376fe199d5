import type { PartitionId } from '../partition/settings.ts';

/** Bytes that were written to a segment. */
export interface JournaledWrite {
  readonly segmentOffset: number;
  readonly position: number;
  readonly baseOffset: number;
  readonly nextOffset: number;
  readonly chunks: readonly Buffer[];
}

export type JournalEntry = Pick<PartitionId, 'topicId' | 'partition'> &
  (
    | {
        readonly kind: 'write';
        readonly segmentOffset: number;
        readonly position: number;
        readonly baseOffset: number;
        readonly bytes: Buffer;
      }
    /** Offsets below `offset` may have been read before they were synced. */
    | { readonly kind: 'reservation'; readonly offset: number }
  );

// An entry: topic id, partition, offset, segment, position and byte count, then the bytes. A reservation has no bytes.
const TOPIC_ID_CHARACTERS = 22;
const PARTITION_AT = TOPIC_ID_CHARACTERS;
const OFFSET_AT = PARTITION_AT + 4;
const SEGMENT_AT = OFFSET_AT + 8;
const POSITION_AT = SEGMENT_AT + 8;
const LENGTH_AT = POSITION_AT + 8;
const ENTRY_HEADER_BYTES = LENGTH_AT + 4;

export function reservationAsWrite(offset: number): JournaledWrite {
  return { segmentOffset: 0, position: 0, baseOffset: offset, nextOffset: offset, chunks: [] };
}

export function entrySize({ chunks }: JournaledWrite): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, ENTRY_HEADER_BYTES);
}

/** Returns where the entry ends. */
export function encodeEntry(target: Buffer, start: number, id: PartitionId, write: JournaledWrite): number {
  let end = start + ENTRY_HEADER_BYTES;
  for (const chunk of write.chunks) {
    target.set(chunk, end);
    end += chunk.length;
  }
  target.write(id.topicId, start, TOPIC_ID_CHARACTERS, 'latin1');
  target.writeInt32BE(id.partition, start + PARTITION_AT);
  target.writeDoubleBE(write.baseOffset, start + OFFSET_AT);
  target.writeDoubleBE(write.segmentOffset, start + SEGMENT_AT);
  target.writeDoubleBE(write.position, start + POSITION_AT);
  target.writeUInt32BE(end - start - ENTRY_HEADER_BYTES, start + LENGTH_AT);
  return end;
}

export function* decodeEntries(payload: Buffer): Generator<JournalEntry> {
  for (let start = 0, end = 0; start < payload.length; start = end) {
    end = start + ENTRY_HEADER_BYTES + payload.readUInt32BE(start + LENGTH_AT);
    const topicId = payload.toString('latin1', start, start + TOPIC_ID_CHARACTERS);
    const partition = payload.readInt32BE(start + PARTITION_AT);
    const offset = payload.readDoubleBE(start + OFFSET_AT);
    const bytes = payload.subarray(start + ENTRY_HEADER_BYTES, end);
    const segmentOffset = payload.readDoubleBE(start + SEGMENT_AT);
    const position = payload.readDoubleBE(start + POSITION_AT);
    yield bytes.length === 0
      ? { kind: 'reservation', topicId, partition, offset }
      : { kind: 'write', topicId, partition, segmentOffset, position, baseOffset: offset, bytes };
  }
}
