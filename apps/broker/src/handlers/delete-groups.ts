import { DeleteGroups } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const deleteGroups = handle(DeleteGroups, {
  maxVersion: 2,
  requires: ({ groupsNames }) => groupsNames.map((group) => permission('delete', { group })),
  answer: async ({ groupsNames }, { groups }) => ({
    results: await Promise.all(
      Array.from(new Set(groupsNames), async (groupId) => ({ groupId, errorCode: await groups.delete(groupId) })),
    ),
  }),
});
