import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, int32, string } from '../schema/field-types.ts';

export const LeaveGroup = defineApi({
  key: 13,
  name: 'LeaveGroup',
  versions: { min: 0, max: 5, flexibleSince: 4 },
  request: {
    groupId: string(),
    memberId: string().until(2),
    members: array({
      memberId: string(),
      groupInstanceId: string().nullable().default(null),
      reason: string().nullable().since(5, { default: null }),
    }).since(3),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    errorCode: errorCode(),
    members: array({
      memberId: string(),
      groupInstanceId: string().nullable(),
      errorCode: errorCode(),
    }).since(3),
  },
});

export type LeaveGroupRequest = RequestOf<typeof LeaveGroup>;
export type LeaveGroupResponse = ResponseOf<typeof LeaveGroup>;
