import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { errorCode, int32, string } from '../schema/field-types.ts';

export const Heartbeat = defineApi({
  key: 12,
  name: 'Heartbeat',
  versions: { min: 0, max: 4, flexibleSince: 4 },
  request: {
    groupId: string(),
    generationId: int32(),
    memberId: string(),
    /** Identifies a static member across restarts (KIP-345). */
    groupInstanceId: string().nullable().since(3, { default: null }),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    errorCode: errorCode(),
  },
});

export type HeartbeatRequest = RequestOf<typeof Heartbeat>;
export type HeartbeatResponse = ResponseOf<typeof Heartbeat>;
