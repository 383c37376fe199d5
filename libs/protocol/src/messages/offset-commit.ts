import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, bigInt64, errorCode, int32, int64, string, uuid } from '../schema/field-types.ts';

export const OffsetCommit = defineApi({
  key: 8,
  name: 'OffsetCommit',
  versions: { min: 1, max: 10, flexibleSince: 8 },
  request: {
    groupId: string(),
    /** -1 for a consumer that assigns its own partitions. */
    generationIdOrMemberEpoch: int32().default(-1),
    memberId: string(),
    groupInstanceId: string().nullable().since(7, { default: null }),
    retentionTimeMs: int64().since(2).until(4, { default: -1 }),
    topics: array({
      name: string().until(9),
      topicId: uuid().since(10),
      partitions: array({
        partitionIndex: int32(),
        committedOffset: bigInt64(),
        committedLeaderEpoch: int32().since(6, { default: -1 }),
        commitTimestamp: int64().until(1, { default: -1 }),
        committedMetadata: string().nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32().since(3, { default: 0 }),
    topics: array({
      name: string().until(9),
      topicId: uuid().since(10),
      partitions: array({
        partitionIndex: int32(),
        errorCode: errorCode(),
      }),
    }),
  },
});

export type OffsetCommitRequest = RequestOf<typeof OffsetCommit>;
export type OffsetCommitResponse = ResponseOf<typeof OffsetCommit>;
