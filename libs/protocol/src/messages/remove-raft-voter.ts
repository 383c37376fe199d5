import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { errorCode, errorMessage, int32, string, uuid } from '../schema/field-types.ts';

export const RemoveRaftVoter = defineApi({
  key: 81,
  name: 'RemoveRaftVoter',
  versions: { min: 0, max: 0, flexibleSince: 0 },
  request: { clusterId: string().nullable(), voterId: int32(), voterDirectoryId: uuid() },
  response: { throttleTimeMs: int32().default(0), errorCode: errorCode(), errorMessage: errorMessage() },
});

export type RemoveRaftVoterRequest = RequestOf<typeof RemoveRaftVoter>;
export type RemoveRaftVoterResponse = ResponseOf<typeof RemoveRaftVoter>;
