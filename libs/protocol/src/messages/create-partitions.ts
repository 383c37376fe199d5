import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, string } from '../schema/field-types.ts';

export const CreatePartitions = defineApi({
  key: 37,
  name: 'CreatePartitions',
  versions: { min: 0, max: 3, flexibleSince: 2 },
  request: {
    topics: array({
      name: string(),
      /** The new total, not the number to add. */
      count: int32(),
      assignments: array({
        brokerIds: array(int32()),
      }).nullable(),
    }),
    timeoutMs: int32(),
    validateOnly: boolean(),
  },
  response: {
    throttleTimeMs: int32().default(0),
    results: array({
      name: string(),
      errorCode: errorCode(),
      errorMessage: errorMessage(),
    }),
  },
});

export type CreatePartitionsRequest = RequestOf<typeof CreatePartitions>;
export type CreatePartitionsResponse = ResponseOf<typeof CreatePartitions>;
