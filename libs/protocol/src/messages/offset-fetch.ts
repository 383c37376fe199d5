import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, bigInt64, boolean, errorCode, int32, string, uuid } from '../schema/field-types.ts';

export const OffsetFetch = defineApi({
  key: 9,
  name: 'OffsetFetch',
  versions: { min: 1, max: 10, flexibleSince: 6 },
  request: {
    groupId: string().until(7),
    /** Null asks for every partition with a committed offset. */
    topics: array({
      name: string(),
      partitionIndexes: array(int32()),
    })
      .nullableSince(2)
      .until(7),
    /** Replaces `groupId` and `topics`, to ask about several groups at once (KIP-709). */
    groups: array({
      groupId: string(),
      memberId: string().nullable().since(9, { default: null }),
      memberEpoch: int32().since(9, { default: -1 }),
      topics: array({
        name: string().until(9),
        topicId: uuid().since(10),
        partitionIndexes: array(int32()),
      }).nullable(),
    }).since(8),
    requireStable: boolean().since(7, { default: false }),
  },
  response: {
    throttleTimeMs: int32().since(3, { default: 0 }),
    topics: array({
      name: string(),
      partitions: array({
        partitionIndex: int32(),
        committedOffset: bigInt64(),
        committedLeaderEpoch: int32().since(5, { default: -1 }),
        metadata: string().nullable(),
        errorCode: errorCode(),
      }),
    }).until(7),
    errorCode: errorCode().since(2).until(7),
    groups: array({
      groupId: string(),
      topics: array({
        name: string().until(9),
        topicId: uuid().since(10),
        partitions: array({
          partitionIndex: int32(),
          committedOffset: bigInt64(),
          committedLeaderEpoch: int32().default(-1),
          metadata: string().nullable(),
          errorCode: errorCode(),
        }),
      }),
      errorCode: errorCode(),
    }).since(8),
  },
});

export type OffsetFetchRequest = RequestOf<typeof OffsetFetch>;
export type OffsetFetchResponse = ResponseOf<typeof OffsetFetch>;
