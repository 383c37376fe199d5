import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';

export const ElectLeaders = defineApi({
  key: 43,
  name: 'ElectLeaders',
  versions: { min: 0, max: 2, flexibleSince: 2 },
  request: {
    /** 0 for the preferred replica, 1 for an unclean election (KIP-460). */
    electionType: int8().since(1),
    /** Null asks for all partitions. */
    topicPartitions: array({
      topic: string(),
      partitions: array(int32()),
    }).nullable(),
    timeoutMs: int32().default(60_000),
  },
  response: {
    throttleTimeMs: int32().default(0),
    errorCode: errorCode().since(1),
    replicaElectionResults: array({
      topic: string(),
      partitionResult: array({
        partitionId: int32(),
        errorCode: errorCode(),
        errorMessage: errorMessage(),
      }),
    }),
  },
});

export type ElectLeadersRequest = RequestOf<typeof ElectLeaders>;
export type ElectLeadersResponse = ResponseOf<typeof ElectLeaders>;
