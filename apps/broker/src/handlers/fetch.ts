import { ErrorCode, Fetch } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { ConsumerFetch } from '../replication/consumer-fetch.ts';

export const fetch = handle(Fetch, {
  maxVersion: 17,
  requires: ({ topics, replicaState }) =>
    replicaState.replicaId >= 0
      ? permission('cluster-action', 'cluster')
      : topics.map(({ topic, topicId }) => permission('read', topic ? { topic } : { topicId })),
  async answer(request, services, call) {
    if (request.replicaState.replicaId >= 0) return services.replicaSessions.answer(request);
    // Session 0 in every answer declines sessions (KIP-227), so a consumer that continues one is mistaken.
    if (request.sessionEpoch > 0) return { errorCode: ErrorCode.FetchSessionIdNotFound, responses: [] };
    return { responses: await new ConsumerFetch(request, services, call).complete() };
  },
});
