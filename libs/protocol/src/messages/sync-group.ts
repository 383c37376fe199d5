import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, bytes, errorCode, int32, string } from '../schema/field-types.ts';

export const SyncGroup = defineApi({
  key: 14,
  name: 'SyncGroup',
  versions: { min: 0, max: 5, flexibleSince: 4 },
  request: {
    groupId: string(),
    generationId: int32(),
    memberId: string(),
    groupInstanceId: string().nullable().since(3, { default: null }),
    protocolType: string().nullable().since(5, { default: null }),
    protocolName: string().nullable().since(5, { default: null }),
    /** Filled only by the leader. */
    assignments: array({
      memberId: string(),
      assignment: bytes(),
    }),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    errorCode: errorCode(),
    protocolType: string().nullable().since(5, { default: null }),
    protocolName: string().nullable().since(5, { default: null }),
    assignment: bytes(),
  },
});

export type SyncGroupRequest = RequestOf<typeof SyncGroup>;
export type SyncGroupResponse = ResponseOf<typeof SyncGroup>;
