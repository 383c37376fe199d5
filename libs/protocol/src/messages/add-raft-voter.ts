import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { array, boolean, errorCode, errorMessage, int32, string, uint16, uuid } from '../schema/field-types.ts';

export const AddRaftVoter = defineApi({
  key: 80,
  name: 'AddRaftVoter',
  versions: { min: 0, max: 1, flexibleSince: 0 },
  request: {
    clusterId: string().nullable(),
    timeoutMs: int32(),
    voterId: int32(),
    voterDirectoryId: uuid(),
    listeners: array({ name: string(), host: string(), port: uint16() }),
    ackWhenCommitted: boolean().since(1, { default: true }),
  },
  response: { throttleTimeMs: int32().default(0), errorCode: errorCode(), errorMessage: errorMessage() },
});

export type AddRaftVoterRequest = RequestOf<typeof AddRaftVoter>;
export type AddRaftVoterResponse = ResponseOf<typeof AddRaftVoter>;
