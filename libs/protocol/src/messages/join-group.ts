import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, bytes, errorCode, int32, string } from '../schema/field-types.ts';

export const JoinGroup = defineApi({
  key: 11,
  name: 'JoinGroup',
  versions: { min: 0, max: 9, flexibleSince: 6 },
  request: {
    groupId: string(),
    sessionTimeoutMs: int32(),
    rebalanceTimeoutMs: int32().since(1, { default: -1 }),
    /** Empty on the first attempt. */
    memberId: string(),
    groupInstanceId: string().nullable().since(5, { default: null }),
    protocolType: string(),
    protocols: array({
      name: string(),
      metadata: bytes(),
    }),
    reason: string().nullable().since(8, { default: null }),
  },
  response: {
    throttleTimeMs: int32().since(2, { default: 0 }),
    errorCode: errorCode(),
    generationId: int32().default(-1),
    protocolType: string().nullable().since(7, { default: null }),
    protocolName: string().nullableSince(7),
    leader: string(),
    skipAssignment: boolean().since(9, { default: false }),
    memberId: string(),
    /** Filled only for the leader, which computes the assignment. */
    members: array({
      memberId: string(),
      groupInstanceId: string().nullable().since(5, { default: null }),
      metadata: bytes(),
    }),
  },
});

export type JoinGroupRequest = RequestOf<typeof JoinGroup>;
export type JoinGroupResponse = ResponseOf<typeof JoinGroup>;
