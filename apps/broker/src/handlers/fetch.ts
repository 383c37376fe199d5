import { ErrorCode, Fetch } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { PendingFetch } from '../replication/pending-fetch.ts';

export const fetch = handle(Fetch, {
  maxVersion: 17,
  requires: ({ topics }) => topics.map(({ topic, topicId }) => permission('read', topic ? { topic } : { topicId })),
  async answer(request, services, call) {
    // Session 0 in every answer declines sessions (KIP-227), so a client that continues one is mistaken.
    if (request.sessionEpoch > 0) return { errorCode: ErrorCode.FetchSessionIdNotFound, responses: [] };
    return { responses: await new PendingFetch(request, services, call).complete() };
  },
});
