import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, bytes, errorCode, errorMessage, int32, string } from '../schema/field-types.ts';
import { OPERATIONS_OMITTED } from './common.ts';

export const DescribeGroups = defineApi({
  key: 15,
  name: 'DescribeGroups',
  versions: { min: 0, max: 6, flexibleSince: 5 },
  request: {
    groups: array(string()),
    includeAuthorizedOperations: boolean().since(3),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    groups: array({
      errorCode: errorCode(),
      errorMessage: errorMessage().since(6),
      groupId: string(),
      groupState: string(),
      protocolType: string(),
      protocolData: string(),
      members: array({
        memberId: string(),
        groupInstanceId: string().nullable().since(4, { default: null }),
        clientId: string(),
        clientHost: string(),
        memberMetadata: bytes(),
        memberAssignment: bytes(),
      }),
      authorizedOperations: int32().since(3, { default: OPERATIONS_OMITTED }),
    }),
  },
});

export type DescribeGroupsRequest = RequestOf<typeof DescribeGroups>;
export type DescribeGroupsResponse = ResponseOf<typeof DescribeGroups>;
