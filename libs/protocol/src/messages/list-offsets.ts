import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, int32, int64, int8, string } from '../schema/field-types.ts';

export const ListOffsets = defineApi({
  key: 2,
  name: 'ListOffsets',
  versions: { min: 1, max: 11, flexibleSince: 6 },
  request: {
    replicaId: int32(),
    isolationLevel: int8().since(2),
    topics: array({
      name: string(),
      partitions: array({
        partitionIndex: int32(),
        currentLeaderEpoch: int32().since(4, { default: -1 }),
        /** Negative values name a place: -1 the end, -2 the start, -3 the record with the largest timestamp. */
        timestamp: int64(),
      }),
    }),
    timeoutMs: int32().since(10),
  },
  response: {
    throttleTimeMs: int32().since(2, { default: 0 }),
    topics: array({
      name: string(),
      partitions: array({
        partitionIndex: int32(),
        errorCode: errorCode(),
        timestamp: int64().default(-1),
        offset: int64().default(-1),
        leaderEpoch: int32().since(4, { default: -1 }),
      }),
    }),
  },
});

export type ListOffsetsRequest = RequestOf<typeof ListOffsets>;
export type ListOffsetsResponse = ResponseOf<typeof ListOffsets>;
