import { array, boolean, bytes, defineMessage, string, type Message } from '@millrace/protocol';
import { MAX_ENTRY_BYTES } from './metadata-log.ts';
import { METADATA_RECORDS, type MetadataRecord, type RecordKind } from './metadata-records.ts';

const Entry = defineMessage({
  name: 'MetadataEntry',
  versions: { min: 0, max: 0, flexibleSince: 0 },
  fields: { isFirst: boolean(), isLast: boolean(), records: array({ kind: string(), value: bytes() }) },
});

/** More than the lengths and flags around a record, or around an entry, can take. */
const FRAMING_BYTES = 32;

/** Cuts a change into entries of bounded size. */
export function encodeChange(records: Iterable<MetadataRecord>): Buffer[] {
  const pieces: { kind: string; value: Buffer }[][] = [];
  let room = 0;
  for (const record of records) {
    const value = messageOf(record.kind).encodeVersioned(record as never);
    const size = value.length + FRAMING_BYTES;
    if (size > MAX_ENTRY_BYTES - FRAMING_BYTES)
      throw new RangeError(`A ${record.kind} record of ${size} bytes is too large.`);
    if (size > room) {
      pieces.push([]);
      room = MAX_ENTRY_BYTES - FRAMING_BYTES;
    }
    pieces.at(-1)!.push({ kind: record.kind, value });
    room -= size;
  }
  return pieces.map((piece, index) =>
    Entry.encodeVersioned({ isFirst: index === 0, isLast: index === pieces.length - 1, records: piece }),
  );
}

/** Yields whole changes. One whose last entry never came is left out. */
export async function* decodeChanges(entries: AsyncIterable<Buffer>): AsyncGenerator<MetadataRecord[]> {
  let change: MetadataRecord[] = [];
  for await (const entry of entries) {
    const { isFirst, isLast, records } = Entry.decodeVersioned(entry).value;
    if (isFirst) change = [];
    for (const { kind, value } of records) {
      change.push({ kind, ...messageOf(kind).decodeVersioned(value).value } as MetadataRecord);
    }
    if (isLast) yield change;
  }
}

function messageOf(kind: string): Message {
  if (!Object.hasOwn(METADATA_RECORDS, kind))
    throw new Error(`The metadata log has a record of the unknown kind ${kind}.`);
  return METADATA_RECORDS[kind as RecordKind] as unknown as Message;
}
