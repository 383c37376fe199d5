import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';

/** Replaces a resource's whole configuration; IncrementalAlterConfigs changes single keys. */
export const AlterConfigs = defineApi({
  key: 33,
  name: 'AlterConfigs',
  versions: { min: 0, max: 2, flexibleSince: 2 },
  request: {
    resources: array({
      resourceType: int8(),
      resourceName: string(),
      configs: array({
        name: string(),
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

export type AlterConfigsRequest = RequestOf<typeof AlterConfigs>;
export type AlterConfigsResponse = ResponseOf<typeof AlterConfigs>;
