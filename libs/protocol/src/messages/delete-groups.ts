import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int32, string } from '../schema/field-types.ts';

export const DeleteGroups = defineApi({
  key: 42,
  name: 'DeleteGroups',
  versions: { min: 0, max: 3, flexibleSince: 2 },
  request: {
    groupsNames: array(string()),
  },
  response: {
    throttleTimeMs: int32().default(0),
    results: array({
      groupId: string(),
      errorCode: errorCode(),
      errorMessage: errorMessage().since(3),
    }),
  },
});

export type DeleteGroupsRequest = RequestOf<typeof DeleteGroups>;
export type DeleteGroupsResponse = ResponseOf<typeof DeleteGroups>;
