import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, errorCode, errorMessage, int32, int8, string } from '../schema/field-types.ts';

export const FindCoordinator = defineApi({
  key: 10,
  name: 'FindCoordinator',
  versions: { min: 0, max: 6, flexibleSince: 3 },
  request: {
    key: string().until(3),
    /** 0 for a group, 1 for a transactional id. */
    keyType: int8().since(1, { default: 0 }),
    /** Replaces `key`, to look up several at once (KIP-699). */
    coordinatorKeys: array(string()).since(4),
  },
  response: {
    throttleTimeMs: int32().since(1, { default: 0 }),
    errorCode: errorCode().until(3),
    errorMessage: errorMessage().since(1).until(3),
    nodeId: int32().until(3),
    host: string().until(3),
    port: int32().until(3),
    coordinators: array({
      key: string(),
      nodeId: int32(),
      host: string(),
      port: int32(),
      errorCode: errorCode(),
      errorMessage: errorMessage(),
    }).since(4),
  },
});

export type FindCoordinatorRequest = RequestOf<typeof FindCoordinator>;
export type FindCoordinatorResponse = ResponseOf<typeof FindCoordinator>;
