import { JoinGroup } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const joinGroup = handle(JoinGroup, {
  requires: ({ groupId }) => permission('read', { group: groupId }),

  async answer(request, { groups }, { version, clientId, connection }) {
    const response = await groups.join({
      ...request,
      clientId,
      // Tools expect an address as Java prints it.
      clientHost: `/${connection.host}`,
      acceptsMemberIdRequired: version >= 4,
      acceptsSkipAssignment: version >= 9,
    });
    return version >= 7 ? response : { ...response, protocolName: response.protocolName ?? '' };
  },
});
