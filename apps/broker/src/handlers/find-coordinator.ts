import { ErrorCode, FindCoordinator, type FindCoordinatorRequest } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';

const KeyType = { group: 0, transaction: 1 } as const;
const FIRST_BATCHED_VERSION = 4;
const NO_NODE = { nodeId: -1, host: '', port: -1 };

export const findCoordinator = handle(FindCoordinator, {
  requires: (request) =>
    keysOf(request).map((key) =>
      permission('describe', request.keyType === KeyType.transaction ? { transactionalId: key } : { group: key }),
    ),

  async answer(request, { groups }, { version, connection }) {
    const { keyType } = request;
    const locate = keyType === KeyType.group ? await groups.locator(connection.listenerName) : () => unserved(keyType);
    const lookUp = (key: string): typeof NO_NODE => {
      const found = locate(key);
      return isRefusal(found) ? { ...NO_NODE, ...found } : found;
    };
    if (version < FIRST_BATCHED_VERSION) return lookUp(request.key);
    return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...lookUp(key) })) };
  },
});

function keysOf({ key, coordinatorKeys }: FindCoordinatorRequest): string[] {
  return coordinatorKeys.length > 0 ? coordinatorKeys : [key];
}

function unserved(keyType: number): Refusal {
  // The one code on which librdkafka, like the Java client, gives up at once.
  return keyType === KeyType.transaction
    ? refusal(ErrorCode.TransactionalIdAuthorizationFailed, 'This broker does not support transactions.')
    : refusal(ErrorCode.InvalidRequest, `This broker has no coordinator for keys of type ${keyType}.`);
}
