import { LeaveGroup } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

const FIRST_BATCHED_VERSION = 3;

export const leaveGroup = handle(LeaveGroup, {
  requires: ({ groupId }) => permission('read', { group: groupId }),

  async answer(request, { groups }, { version }) {
    if (version >= FIRST_BATCHED_VERSION) return groups.leave(request);
    const { groupId, memberId } = request;
    const response = await groups.leave({ groupId, members: [{ memberId, groupInstanceId: null, reason: null }] });
    return { errorCode: response.members?.[0]?.errorCode ?? response.errorCode };
  },
});
