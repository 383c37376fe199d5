import { ErrorCode, OffsetForLeaderEpoch } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const offsetForLeaderEpoch = handle(OffsetForLeaderEpoch, {
  requires: ({ topics }) => topics.map(({ topic }) => permission('describe', { topic })),
  answer: (request, { partitions }) => ({
    topics: request.topics.map(({ topic, partitions: wanted }) => ({
      topic,
      partitions: wanted.map(({ partition: index, currentLeaderEpoch, leaderEpoch }) => {
        const partition = partitions.get(topic, index);
        const errorCode = partition?.checkEpoch(currentLeaderEpoch) ?? ErrorCode.UnknownTopicOrPartition;
        if (!partition || errorCode !== ErrorCode.None) return { partition: index, errorCode };
        const { epoch, endOffset } = partition.endOfEpoch(leaderEpoch);
        return { partition: index, leaderEpoch: epoch, endOffset };
      }),
    })),
  }),
});
