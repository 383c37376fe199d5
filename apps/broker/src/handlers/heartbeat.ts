import { Heartbeat } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const heartbeat = handle(Heartbeat, {
  requires: ({ groupId }) => permission('read', { group: groupId }),
  answer: (request, { groups }) => ({ errorCode: groups.heartbeat(request) }),
});
