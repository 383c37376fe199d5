import { DeleteRecords, ErrorCode } from '@millrace/protocol';
import { isInternalTopic } from '../controller/topic-names.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal } from '../refusal.ts';
import type { Leadership } from '../replication/leadership.ts';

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
        ...(await deleteBefore(
          name,
          services.partitions.leadershipOf(name, partitionIndex),
          offset,
          request.timeoutMs,
        )),
      }));
      return { name, partitions: await Promise.all(deletions) };
    });
    return { topics: await Promise.all(topics) };
  },
});

async function deleteBefore(
  topicName: string,
  leadership: Leadership | ErrorCode,
  asked: number,
  timeoutMs: number,
): Promise<Deletion> {
  if (typeof leadership === 'number') return failed(leadership);
  const { partition } = leadership;
  if (isInternalTopic(topicName)) return failed(ErrorCode.InvalidTopicException);
  if (!partition.config['cleanup.policy'].includes('delete')) return failed(ErrorCode.PolicyViolation);
  if (!leadership.isHighWatermarkCurrent) return failed(ErrorCode.LeaderNotAvailable);

  const offset = asked === HIGH_WATERMARK ? partition.highWatermark : asked;
  if (offset < 0 || offset > partition.highWatermark) return failed(ErrorCode.OffsetOutOfRange);
  const startOffset = await leadership.deleteRecordsBefore(offset, timeoutMs);
  return isRefusal(startOffset)
    ? failed(startOffset.errorCode)
    : { lowWatermark: startOffset, errorCode: ErrorCode.None };
}

function failed(errorCode: ErrorCode): Deletion {
  return { lowWatermark: -1, errorCode };
}
