import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';

export const IncrementalAlterConfigs = defineApi({
  key: 44,
  name: 'IncrementalAlterConfigs',
  versions: { min: 0, max: 1, flexibleSince: 1 },
  request: {
    resources: array({
      resourceType: int8(),
      resourceName: string(),
      configs: array({
        name: string(),
        /** 0 sets, 1 deletes, 2 appends to a list and 3 subtracts from one. */
        configOperation: int8(),
        value: string().nullable(),
      }),
    }),
    validateOnly: boolean(),
  },
  response: {
    throttleTimeMs: int32().default(0),
    responses: array({
      errorCode: errorCode(),
      errorMessage: errorMessage(),
      resourceType: int8(),
      resourceName: string(),
    }),
  },
});

export type IncrementalAlterConfigsRequest = RequestOf<typeof IncrementalAlterConfigs>;
export type IncrementalAlterConfigsResponse = ResponseOf<typeof IncrementalAlterConfigs>;
