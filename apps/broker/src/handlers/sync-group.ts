import { ErrorCode, SyncGroup } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const syncGroup = handle(SyncGroup, {
  requires: ({ groupId }) => permission('read', { group: groupId }),

  answer(request, { groups }, { version }) {
    // KIP-559 has members name their protocol.
    if (version >= 5 && (request.protocolType === null || request.protocolName === null)) {
      return { errorCode: ErrorCode.InconsistentGroupProtocol, assignment: Buffer.alloc(0) };
    }
    return groups.sync(request);
  },
});
