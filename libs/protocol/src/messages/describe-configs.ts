import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';

export const DescribeConfigs = defineApi({
  key: 32,
  name: 'DescribeConfigs',
  versions: { min: 0, max: 4, flexibleSince: 4 },
  request: {
    resources: array({
      resourceType: int8(),
      resourceName: string(),
      /** Null asks for all keys. */
      configurationKeys: array(string()).nullable(),
    }),
    includeSynonyms: boolean().since(1, { default: false }),
    includeDocumentation: boolean().since(3, { default: false }),
  },
  response: {
    throttleTimeMs: int32().default(0),
    results: array({
      errorCode: errorCode(),
      errorMessage: errorMessage(),
      resourceType: int8(),
      resourceName: string(),
      configs: array({
        name: string(),
        value: string().nullable(),
        readOnly: boolean(),
        isDefault: boolean().until(0),
        configSource: int8().since(1, { default: -1 }),
        isSensitive: boolean(),
        synonyms: array({
          name: string(),
          value: string().nullable(),
          source: int8(),
        }).since(1),
        configType: int8().since(3, { default: 0 }),
        documentation: string().nullable().since(3),
      }),
    }),
  },
});

export type DescribeConfigsRequest = RequestOf<typeof DescribeConfigs>;
export type DescribeConfigsResponse = ResponseOf<typeof DescribeConfigs>;
