import { OffsetDelete } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const offsetDelete = handle(OffsetDelete, {
  requires: ({ groupId, topics }) => [
    permission('delete', { group: groupId }),
    ...topics.map(({ name }) => permission('read', { topic: name })),
  ],
  answer: (request, { groups }) => groups.deleteOffsets(request),
});
