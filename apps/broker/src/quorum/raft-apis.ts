// Raft's messages as private APIs. Their fields have the names that libs/raft gives them.
import {
  array,
  boolean,
  bytes,
  defineApi,
  int32,
  int64,
  string,
  struct,
  type Api,
  type Fields,
  type StructValue,
} from '@millrace/protocol';
import type { Request, Response } from '@millrace/raft';
import { ENTRY, REPLICA_KEY, SNAPSHOT_HEADER, toEntry } from './log-fields.ts';

const versions = { min: 0, max: 0, flexibleSince: 0 };

const HEADER = {
  clusterId: string().nullable(),
  from: struct(REPLICA_KEY),
  epoch: int32(),
  leader: struct({ id: int32(), address: string() }).nullable(),
};

const LOG_END = { endOffset: int64(), lastEpoch: int32() };

/** Any request may get one of several kinds of answer, and each kind fills its own fields. */
const RESPONSE = {
  ...HEADER,
  kind: string(),
  granted: boolean().tagged(0),
  entries: array(ENTRY).tagged(1),
  commitOffset: int64().tagged(2),
  endOffset: int64().tagged(3),
  lastEpoch: int32().tagged(4),
  snapshot: struct(SNAPSHOT_HEADER).tagged(5),
  chunkCount: int32().tagged(6),
  chunk: bytes().tagged(7),
  reason: string().tagged(8),
};

export type RaftApi = Api<typeof HEADER, typeof RESPONSE>;

export const RAFT_APIS: Readonly<Record<Request['kind'], RaftApi>> = {
  vote: defineRaftApi(1000, 'RaftVote', {
    ...LOG_END,
    preVote: boolean(),
    voterId: int32(),
    voterDirectoryId: string().nullable(),
    foundingIds: array(int32()),
  }),
  'begin-epoch': defineRaftApi(1001, 'RaftBeginEpoch', { voter: struct(REPLICA_KEY) }),
  'end-epoch': defineRaftApi(1002, 'RaftEndEpoch', { successors: array(REPLICA_KEY) }),
  fetch: defineRaftApi(1003, 'RaftFetch', { ...LOG_END, commitOffset: int64(), maxWaitMs: int32() }),
  'fetch-snapshot': defineRaftApi(1004, 'RaftFetchSnapshot', { snapshotEndOffset: int64(), chunkIndex: int32() }),
};

/** Asks who is at an address, before that address is recorded for a voter. */
export const RaftIdentify = defineApi({
  key: 1005,
  name: 'RaftIdentify',
  versions,
  request: {},
  response: REPLICA_KEY,
});

export function toResponse(decoded: StructValue<typeof RESPONSE>): Response {
  return { ...decoded, entries: decoded.entries.map(toEntry) } as Response;
}

function defineRaftApi(key: number, name: string, body: Fields): RaftApi {
  return defineApi({ key, name, versions, request: { ...HEADER, ...body }, response: RESPONSE });
}
