import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int16, int32, int8, string, uuid } from '../schema/field-types.ts';

export const CreateTopics = defineApi({
  key: 19,
  name: 'CreateTopics',
  versions: { min: 0, max: 7, flexibleSince: 5 },
  request: {
    topics: array({
      name: string(),
      /** -1, here and in `replicationFactor`, leaves it to `assignments` or to the broker's default. */
      numPartitions: int32(),
      replicationFactor: int16(),
      assignments: array({
        partitionIndex: int32(),
        brokerIds: array(int32()),
      }),
      configs: array({
        name: string(),
        value: string().nullable(),
      }),
    }),
    timeoutMs: int32().default(60_000),
    validateOnly: boolean().since(1, { default: false }),
  },
  response: {
    throttleTimeMs: int32().since(2, { default: 0 }),
    topics: array({
      name: string(),
      topicId: uuid().since(7),
      errorCode: errorCode(),
      errorMessage: errorMessage().since(1),
      topicConfigErrorCode: errorCode().since(5).tagged(0),
      numPartitions: int32().since(5, { default: -1 }),
      replicationFactor: int16().since(5, { default: -1 }),
      configs: array({
        name: string(),
        value: string().nullable(),
        readOnly: boolean(),
        configSource: int8().default(-1),
        isSensitive: boolean(),
      })
        .nullable()
        .since(5),
    }),
  },
});

export type CreateTopicsRequest = RequestOf<typeof CreateTopics>;
export type CreateTopicsResponse = ResponseOf<typeof CreateTopics>;
