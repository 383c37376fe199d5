import { defineApi, type RequestOf, type ResponseOf } from '../schema/define-api.ts';
import { errorCode, int16, int32, int64, string } from '../schema/field-types.ts';

export const InitProducerId = defineApi({
  key: 22,
  name: 'InitProducerId',
  versions: { min: 0, max: 5, flexibleSince: 2 },
  request: {
    transactionalId: string().nullable(),
    transactionTimeoutMs: int32(),
    /** Set by a producer that wants to keep its id and raise its epoch (KIP-360). */
    producerId: int64().since(3, { default: -1 }),
    producerEpoch: int16().since(3, { default: -1 }),
  },
  response: {
    throttleTimeMs: int32().default(0),
    errorCode: errorCode(),
    producerId: int64().default(-1),
    producerEpoch: int16(),
  },
});

export type InitProducerIdRequest = RequestOf<typeof InitProducerId>;
export type InitProducerIdResponse = ResponseOf<typeof InitProducerId>;
