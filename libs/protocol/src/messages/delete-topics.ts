import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int32, string, uuid } from '../schema/field-types.ts';

export const DeleteTopics = defineApi({
  key: 20,
  name: 'DeleteTopics',
  versions: { min: 0, max: 6, flexibleSince: 4 },
  request: {
    topics: array({
      name: string().nullable().default(null),
      topicId: uuid(),
    }).since(6),
    topicNames: array(string()).until(5),
    timeoutMs: int32(),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    responses: array({
      name: string().nullableSince(6),
      topicId: uuid().since(6),
      errorCode: errorCode(),
      errorMessage: errorMessage().since(5),
    }),
  },
});

export type DeleteTopicsRequest = RequestOf<typeof DeleteTopics>;
export type DeleteTopicsResponse = ResponseOf<typeof DeleteTopics>;
