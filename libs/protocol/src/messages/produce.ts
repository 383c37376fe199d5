import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int16, int32, int64, records, string, uuid } from '../schema/field-types.ts';
import { currentLeader, nodeEndpoints } from './common.ts';

/** Versions 0 to 2 are declared only to be refused: librdkafka does not compress unless the broker lists them. */
export const Produce = defineApi({
  key: 0,
  name: 'Produce',
  versions: { min: 0, max: 13, flexibleSince: 9 },
  request: {
    transactionalId: string().nullable().since(3, { default: null }),
    /** 0 asks for no response, 1 for the leader alone and -1 for all in-sync replicas. */
    acks: int16(),
    timeoutMs: int32(),
    topicData: array({
      name: string().until(12),
      topicId: uuid().since(13),
      partitionData: array({
        index: int32(),
        records: records().nullable(),
      }),
    }),
  },
  response: {
    responses: array({
      name: string().until(12),
      topicId: uuid().since(13),
      partitionResponses: array({
        index: int32(),
        errorCode: errorCode(),
        baseOffset: int64(),
        /** -1 unless the topic stamps records with the time of their append. */
        logAppendTimeMs: int64().since(2, { default: -1 }),
        logStartOffset: int64().since(5, { default: -1 }),
        recordErrors: array({
          batchIndex: int32(),
          batchIndexErrorMessage: errorMessage(),
        }).since(8),
        errorMessage: errorMessage().since(8),
        currentLeader: currentLeader.since(10).tagged(0),
      }),
    }),
    throttleTimeMs: int32().since(1, { default: 0 }),
    nodeEndpoints: nodeEndpoints.since(10).tagged(0),
  },
});

export type ProduceRequest = RequestOf<typeof Produce>;
export type ProduceResponse = ResponseOf<typeof Produce>;
