import { AddRaftVoter, ErrorCode } from '@millrace/protocol';
import { formatEndpoint } from '@millrace/service';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { checkClusterId } from '../quorum/index.ts';
import { refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

export const addRaftVoter = handle<typeof AddRaftVoter, NodeServices>(AddRaftVoter, {
  maxVersion: 0,
  runsOnController: true,
  requires: () => permission('alter', 'cluster'),
  async answer({ clusterId, timeoutMs, voterId, voterDirectoryId, listeners }, { quorum, config }) {
    const name = config.controllerListeners[0]?.name;
    if (name === undefined) {
      return refusal(ErrorCode.InvalidRequest, 'This controller has no controller listener for others to join it at.');
    }
    const listener = listeners.find((each) => each.name.toUpperCase() === name);
    if (!listener) return refusal(ErrorCode.InvalidRequest, `The new voter needs a listener named ${name}.`);

    const voter = { id: voterId, directoryId: voterDirectoryId, address: formatEndpoint(listener) };
    return checkClusterId(clusterId, quorum) ?? (await quorum.voterChanges.add(voter, timeoutMs)) ?? {};
  },
});
