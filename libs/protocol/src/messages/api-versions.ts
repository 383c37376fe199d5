import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, int16, int32, int64, string } from '../schema/field-types.ts';

export const ApiVersions = defineApi({
  key: 18,
  name: 'ApiVersions',
  versions: { min: 0, max: 5, flexibleSince: 3 },
  request: {
    clientSoftwareName: string().since(3),
    clientSoftwareVersion: string().since(3),
    clusterId: string().nullable().since(5, { default: null }),
    nodeId: int32().since(5, { default: -1 }),
  },
  response: {
    errorCode: errorCode(),
    apiKeys: array({
      apiKey: int16(),
      minVersion: int16(),
      maxVersion: int16(),
    }),
    throttleTimeMs: int32().since(1, { default: 0 }),
    supportedFeatures: array({
      name: string(),
      minVersion: int16(),
      maxVersion: int16(),
    })
      .since(3)
      .tagged(0),
    finalizedFeaturesEpoch: int64().since(3, { default: -1 }).tagged(1),
    finalizedFeatures: array({
      name: string(),
      maxVersionLevel: int16(),
      minVersionLevel: int16(),
    })
      .since(3)
      .tagged(2),
    zkMigrationReady: boolean().since(3, { default: false }).tagged(3),
  },
});

export type ApiVersionsRequest = RequestOf<typeof ApiVersions>;
export type ApiVersionsResponse = ResponseOf<typeof ApiVersions>;
