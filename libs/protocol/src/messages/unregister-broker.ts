import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { errorCode, errorMessage, int32 } from '../schema/field-types.ts';

export const UnregisterBroker = defineApi({
  key: 64,
  name: 'UnregisterBroker',
  versions: { min: 0, max: 0, flexibleSince: 0 },
  request: {
    brokerId: int32(),
  },
  response: {
    throttleTimeMs: int32().default(0),
    errorCode: errorCode(),
    errorMessage: errorMessage(),
  },
});

export type UnregisterBrokerRequest = RequestOf<typeof UnregisterBroker>;
export type UnregisterBrokerResponse = ResponseOf<typeof UnregisterBroker>;
