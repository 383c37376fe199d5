import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, string } from '../schema/field-types.ts';

export const AlterPartitionReassignments = defineApi({
  key: 45,
  name: 'AlterPartitionReassignments',
  versions: { min: 0, max: 1, flexibleSince: 0 },
  request: {
    timeoutMs: int32().default(60_000),
    allowReplicationFactorChange: boolean().since(1, { default: true }),
    topics: array({
      name: string(),
      partitions: array({
        partitionIndex: int32(),
        /** Null cancels the reassignment that is under way. */
        replicas: array(int32()).nullable().default(null),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32().default(0),
    allowReplicationFactorChange: boolean().since(1, { default: true }),
    errorCode: errorCode(),
    errorMessage: errorMessage(),
    responses: array({
      name: string(),
      partitions: array({
        partitionIndex: int32(),
        errorCode: errorCode(),
        errorMessage: errorMessage(),
      }),
    }),
  },
});

export type AlterPartitionReassignmentsRequest = RequestOf<typeof AlterPartitionReassignments>;
export type AlterPartitionReassignmentsResponse = ResponseOf<typeof AlterPartitionReassignments>;
