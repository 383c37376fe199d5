import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int32, int64, string, uint16, uuid } from '../schema/field-types.ts';

const REPLICA_STATE = {
  replicaId: int32(),
  replicaDirectoryId: uuid().since(2),
  logEndOffset: int64(),
  lastFetchTimestamp: int64().since(1, { default: -1 }),
  lastCaughtUpTimestamp: int64().since(1, { default: -1 }),
};

export const DescribeQuorum = defineApi({
  key: 55,
  name: 'DescribeQuorum',
  versions: { min: 0, max: 2, flexibleSince: 0 },
  request: {
    topics: array({ topicName: string(), partitions: array({ partitionIndex: int32() }) }),
  },
  response: {
    errorCode: errorCode(),
    errorMessage: errorMessage().since(2),
    topics: array({
      topicName: string(),
      partitions: array({
        partitionIndex: int32(),
        errorCode: errorCode(),
        errorMessage: errorMessage().since(2),
        leaderId: int32(),
        leaderEpoch: int32(),
        highWatermark: int64(),
        currentVoters: array(REPLICA_STATE),
        observers: array(REPLICA_STATE),
      }),
    }),
    nodes: array({ nodeId: int32(), listeners: array({ name: string(), host: string(), port: uint16() }) }).since(2),
  },
});

export type DescribeQuorumRequest = RequestOf<typeof DescribeQuorum>;
export type DescribeQuorumResponse = ResponseOf<typeof DescribeQuorum>;
