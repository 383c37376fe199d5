import { OffsetForLeaderEpoch } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const offsetForLeaderEpoch = handle(OffsetForLeaderEpoch, {
  requires: ({ topics }) => topics.map(({ topic }) => permission('describe', { topic })),
  answer: (request, { partitions }) => ({
    topics: request.topics.map(({ topic, partitions: wanted }) => ({
      topic,
      partitions: wanted.map(({ partition: index, currentLeaderEpoch, leaderEpoch }) => {
        const leadership = partitions.leadershipOf(topic, index, currentLeaderEpoch);
        if (typeof leadership === 'number') return { partition: index, errorCode: leadership };
        const { epoch, endOffset } = leadership.endOfEpoch(leaderEpoch);
        return { partition: index, leaderEpoch: epoch, endOffset };
      }),
    })),
  }),
});
