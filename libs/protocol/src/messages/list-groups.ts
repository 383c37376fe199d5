import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, int32, string } from '../schema/field-types.ts';

export const ListGroups = defineApi({
  key: 16,
  name: 'ListGroups',
  versions: { min: 0, max: 5, flexibleSince: 3 },
  request: {
    statesFilter: array(string()).since(4),
    typesFilter: array(string()).since(5),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    errorCode: errorCode(),
    groups: array({
      groupId: string(),
      protocolType: string(),
      groupState: string().since(4),
      groupType: string().since(5),
    }),
  },
});

export type ListGroupsRequest = RequestOf<typeof ListGroups>;
export type ListGroupsResponse = ResponseOf<typeof ListGroups>;
