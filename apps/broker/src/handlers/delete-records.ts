import { DeleteRecords, ErrorCode } from '@millrace/protocol';
import { isInternalTopic } from '../controller/topic-names.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal } from '../refusal.ts';
import type { Partition } from '../replication/partition.ts';

/** The offset that asks for all committed records to be deleted. */
const HIGH_WATERMARK = -1;

interface Deletion {
  readonly lowWatermark: number;
  readonly errorCode: ErrorCode;
}

export const deleteRecords = handle(DeleteRecords, {
  requires: ({ topics }) => topics.map(({ name }) => permission('delete', { topic: name })),
  async answer(request, services) {
    const topics = request.topics.map(async ({ name, partitions }) => {
      const deletions = partitions.map(async ({ partitionIndex, offset }) => ({
        partitionIndex,
        ...(await deleteBefore(name, services.partitions.get(name, partitionIndex), offset)),
      }));
      return { name, partitions: await Promise.all(deletions) };
    });
    return { topics: await Promise.all(topics) };
  },
});

async function deleteBefore(topicName: string, partition: Partition | undefined, asked: number): Promise<Deletion> {
  if (!partition) return failed(ErrorCode.UnknownTopicOrPartition);
  if (isInternalTopic(topicName)) return failed(ErrorCode.InvalidTopicException);
  if (!partition.config['cleanup.policy'].includes('delete')) return failed(ErrorCode.PolicyViolation);

  const offset = asked === HIGH_WATERMARK ? partition.highWatermark : asked;
  if (offset < 0 || offset > partition.highWatermark) return failed(ErrorCode.OffsetOutOfRange);
  const startOffset = await partition.deleteRecordsBefore(offset);
  return isRefusal(startOffset)
    ? failed(startOffset.errorCode)
    : { lowWatermark: startOffset, errorCode: ErrorCode.None };
}

function failed(errorCode: ErrorCode): Deletion {
  return { lowWatermark: -1, errorCode };
}
