import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import {
  array,
  errorCode,
  int32,
  int64,
  int8,
  MAX_INT64,
  records,
  string,
  struct,
  uuid,
} from '../schema/field-types.ts';
import { currentLeader, nodeEndpoints } from './common.ts';

export const Fetch = defineApi({
  key: 1,
  name: 'Fetch',
  versions: { min: 4, max: 18, flexibleSince: 12 },
  request: {
    clusterId: string().nullable().since(12, { default: null }).tagged(0),
    /** -1 for a consumer. Later versions carry it in `replicaState` (KIP-903). */
    replicaId: int32().until(14, { default: -1 }),
    replicaState: struct({
      replicaId: int32().default(-1),
      replicaEpoch: int64().default(-1),
    })
      .since(15)
      .tagged(1),
    maxWaitMs: int32(),
    minBytes: int32(),
    maxBytes: int32().default(0x7fff_ffff),
    /** 0 reads uncommitted records, 1 only committed ones. */
    isolationLevel: int8().default(0),
    sessionId: int32().since(7, { default: 0 }),
    /** 0 opens a fetch session and -1 does without one (KIP-227). */
    sessionEpoch: int32().since(7, { default: -1 }),
    topics: array({
      topic: string().until(12),
      topicId: uuid().since(13),
      partitions: array({
        partition: int32(),
        currentLeaderEpoch: int32().since(9, { default: -1 }),
        fetchOffset: int64(),
        lastFetchedEpoch: int32().since(12, { default: -1 }),
        logStartOffset: int64().since(5, { default: -1 }),
        partitionMaxBytes: int32(),
        replicaDirectoryId: uuid().since(17).tagged(0),
        highWatermark: int64().since(18, { default: MAX_INT64 }).tagged(1),
      }),
    }),
    forgottenTopicsData: array({
      topic: string().until(12),
      topicId: uuid().since(13),
      partitions: array(int32()),
    }).since(7),
    rackId: string().since(11, { default: '' }),
  },
  response: {
    throttleTimeMs: int32().default(0),
    errorCode: errorCode().since(7),
    sessionId: int32().since(7, { default: 0 }),
    responses: array({
      topic: string().until(12),
      topicId: uuid().since(13),
      partitions: array({
        partitionIndex: int32(),
        errorCode: errorCode(),
        highWatermark: int64(),
        lastStableOffset: int64().default(-1),
        logStartOffset: int64().since(5, { default: -1 }),
        /** Where a follower must truncate to (KIP-595). */
        divergingEpoch: struct({
          epoch: int32().default(-1),
          endOffset: int64().default(-1),
        })
          .since(12)
          .tagged(0),
        currentLeader: currentLeader.since(12).tagged(1),
        snapshotId: struct({
          endOffset: int64().default(-1),
          epoch: int32().default(-1),
        })
          .since(12)
          .tagged(2),
        abortedTransactions: array({
          producerId: int64(),
          firstOffset: int64(),
        }).nullable(),
        preferredReadReplica: int32().since(11, { default: -1 }),
        records: records().nullable(),
      }),
    }),
    nodeEndpoints: nodeEndpoints.since(16).tagged(0),
  },
});

export type FetchRequest = RequestOf<typeof Fetch>;
export type FetchResponse = ResponseOf<typeof Fetch>;
