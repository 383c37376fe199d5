import { DescribeGroups } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { authorizedOperations } from './authorized-operations.ts';

export const describeGroups = handle(DescribeGroups, {
  maxVersion: 5,
  requires: (request) => request.groups.map((group) => permission('describe', { group })),
  answer: (request, { groups }) => ({
    groups: Array.from(new Set(request.groups), (groupId) => ({
      ...groups.describe(groupId),
      authorizedOperations: authorizedOperations('group', request.includeAuthorizedOperations),
    })),
  }),
});
