import { ErrorCode } from '@millrace/protocol';
import type { MetadataImage } from '../../controller/metadata-image.ts';

interface TopicItems<Item> {
  readonly name: string;
  readonly partitions: readonly Item[];
}

export type TopicResults = TopicItems<{ readonly partitionIndex: number; readonly errorCode: ErrorCode }>[];

/** Gives each requested partition its own verdict, in the shape of the response. */
export function judgePartitions<Item extends { readonly partitionIndex: number }>(
  metadata: MetadataImage,
  topics: readonly TopicItems<Item>[],
  judge: (topic: { readonly id: string; readonly name: string }, item: Item) => ErrorCode,
): TopicResults {
  return topics.map(({ name, partitions }) => {
    const topic = metadata.topicsByName.get(name);
    return {
      name,
      partitions: partitions.map((item) => ({
        partitionIndex: item.partitionIndex,
        errorCode: topic?.partitions[item.partitionIndex] ? judge(topic, item) : ErrorCode.UnknownTopicOrPartition,
      })),
    };
  });
}

/** The results, once the write for the accepted partitions has ended with this code. */
export function afterWrite(results: TopicResults, errorCode: ErrorCode): TopicResults {
  if (errorCode === ErrorCode.None) return results;
  return results.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map((result) => (result.errorCode === ErrorCode.None ? { ...result, errorCode } : result)),
  }));
}
