// How entries and snapshots are laid out, on the wire and on disk.
import { array, bytes, int32, int64, MalformedMessageError, string, type StructValue } from '@millrace/protocol';
import type { Entry } from '@millrace/raft';

export const REPLICA_KEY = { id: int32(), directoryId: string() };

const VOTER = { id: int32(), directoryId: string().nullable(), address: string() };

/** Each kind of entry fills its own fields. */
export const ENTRY = {
  offset: int64(),
  epoch: int32(),
  kind: string(),
  data: bytes().tagged(0),
  leaderId: int32().tagged(1),
  clusterId: string().tagged(2),
  voters: array(VOTER).tagged(3),
};

export const SNAPSHOT_HEADER = { endOffset: int64(), epoch: int32(), clusterId: string(), voters: array(VOTER) };

export function toEntry({ offset, epoch, kind, data, leaderId, clusterId, voters }: StructValue<typeof ENTRY>): Entry {
  switch (kind) {
    case 'data':
      return { offset, epoch, kind, data };
    case 'leader':
      return { offset, epoch, kind, leaderId };
    case 'voters':
      return { offset, epoch, kind, clusterId, voters };
    default:
      throw new MalformedMessageError(`Entry ${offset} of the metadata log is of an unknown kind.`);
  }
}
