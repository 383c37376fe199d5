import { RemoveRaftVoter } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { checkClusterId } from '../quorum/index.ts';
import type { NodeServices } from '../services.ts';

export const removeRaftVoter = handle<typeof RemoveRaftVoter, NodeServices>(RemoveRaftVoter, {
  runsOnController: true,
  requires: () => permission('alter', 'cluster'),
  answer: async ({ clusterId, voterId: id, voterDirectoryId: directoryId }, { quorum }) =>
    checkClusterId(clusterId, quorum) ?? (await quorum.voterChanges.remove({ id, directoryId })) ?? {},
});
