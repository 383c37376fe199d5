import { ErrorCode, InitProducerId } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal } from '../refusal.ts';

const NO_EPOCH = -1;

/** An idempotent producer gets a new id at every call, also when it names its old one, as in Kafka. */
export const initProducerId = handle(InitProducerId, {
  maxVersion: 5,
  requires: ({ transactionalId }) =>
    transactionalId === null ? permission('idempotent-write', 'cluster') : permission('write', { transactionalId }),
  async answer({ transactionalId }, { producerIds }) {
    // Transactions are not supported, and this is the refusal that clients do not retry.
    if (transactionalId !== null)
      return { errorCode: ErrorCode.TransactionalIdAuthorizationFailed, producerEpoch: NO_EPOCH };
    const producerId = await producerIds.next();
    if (isRefusal(producerId)) return { errorCode: ErrorCode.CoordinatorLoadInProgress, producerEpoch: NO_EPOCH };
    return { producerId, producerEpoch: 0 };
  },
});
