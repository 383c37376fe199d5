import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';
import { OPERATIONS_OMITTED } from './common.ts';

export const DescribeCluster = defineApi({
  key: 60,
  name: 'DescribeCluster',
  versions: { min: 0, max: 2, flexibleSince: 0 },
  request: {
    includeClusterAuthorizedOperations: boolean(),
    /** 1 for brokers, 2 for controllers (KIP-919). */
    endpointType: int8().since(1, { default: 1 }),
    includeFencedBrokers: boolean().since(2),
  },
  response: {
    throttleTimeMs: int32().default(0),
    errorCode: errorCode(),
    errorMessage: errorMessage(),
    endpointType: int8().since(1, { default: 1 }),
    clusterId: string(),
    controllerId: int32().default(-1),
    brokers: array({
      brokerId: int32(),
      host: string(),
      port: int32(),
      rack: string().nullable().default(null),
      isFenced: boolean().since(2),
    }),
    clusterAuthorizedOperations: int32().default(OPERATIONS_OMITTED),
  },
});

export type DescribeClusterRequest = RequestOf<typeof DescribeCluster>;
export type DescribeClusterResponse = ResponseOf<typeof DescribeCluster>;
