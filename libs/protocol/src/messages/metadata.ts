import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, int32, string, uuid } from '../schema/field-types.ts';
import { OPERATIONS_OMITTED } from './common.ts';

export const Metadata = defineApi({
  key: 3,
  name: 'Metadata',
  versions: { min: 0, max: 13, flexibleSince: 9 },
  request: {
    /** Null asks for all topics. Version 0 has no null, and asks with an empty array. */
    topics: array({
      topicId: uuid().since(10),
      name: string().nullableSince(10),
    }).nullableSince(1),
    allowAutoTopicCreation: boolean().since(4, { default: true }),
    includeClusterAuthorizedOperations: boolean().since(8).until(10),
    includeTopicAuthorizedOperations: boolean().since(8),
  },
  response: {
    throttleTimeMs: int32().since(3, { default: 0 }),
    brokers: array({
      nodeId: int32(),
      host: string(),
      port: int32(),
      rack: string().nullable().since(1, { default: null }),
    }),
    clusterId: string().nullable().since(2, { default: null }),
    controllerId: int32().since(1, { default: -1 }),
    topics: array({
      errorCode: errorCode(),
      name: string().nullableSince(12),
      topicId: uuid().since(10),
      isInternal: boolean().since(1, { default: false }),
      partitions: array({
        errorCode: errorCode(),
        partitionIndex: int32(),
        leaderId: int32(),
        leaderEpoch: int32().since(7, { default: -1 }),
        replicaNodes: array(int32()),
        isrNodes: array(int32()),
        offlineReplicas: array(int32()).since(5),
      }),
      topicAuthorizedOperations: int32().since(8, { default: OPERATIONS_OMITTED }),
    }),
    clusterAuthorizedOperations: int32().since(8).until(10, { default: OPERATIONS_OMITTED }),
    errorCode: errorCode().since(13),
  },
});

export type MetadataRequest = RequestOf<typeof Metadata>;
export type MetadataResponse = ResponseOf<typeof Metadata>;
