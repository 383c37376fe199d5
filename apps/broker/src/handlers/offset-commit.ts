import { OffsetCommit } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const offsetCommit = handle(OffsetCommit, {
  maxVersion: 9,
  isPipelined: true,
  requires: ({ groupId, topics }) => [
    permission('read', { group: groupId }),
    ...topics.map(({ name }) => permission('read', { topic: name })),
  ],
  answer: async (request, { groups }) => ({ topics: await groups.commitOffsets(request) }),
});
