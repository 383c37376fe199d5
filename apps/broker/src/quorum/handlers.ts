import type { Api } from '@millrace/protocol';
import type { Request } from '@millrace/raft';
import { handle, type Handler } from '../dispatch/handler.ts';
import { permission, type Permission } from '../dispatch/permission.ts';
import type { NodeServices } from '../services.ts';
import { RAFT_APIS, RaftIdentify, type RaftApi } from './raft-apis.ts';

const requires = (): Permission => permission('cluster-action', 'cluster');

export const QUORUM_HANDLERS: readonly Handler<Api, NodeServices>[] = [
  ...Object.entries(RAFT_APIS).map(([kind, api]) =>
    handle<RaftApi, NodeServices>(api, {
      requires,
      async answer(request, { quorum }, { connection }) {
        const response = await quorum.answer({ ...request, kind } as Request);
        if (!response) connection.close('this node has left the quorum');
        return response;
      },
    }),
  ),
  handle<typeof RaftIdentify, NodeServices>(RaftIdentify, { requires, answer: (_, { quorum }) => quorum.replicaKey }),
];
