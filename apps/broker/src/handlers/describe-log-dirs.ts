import type { LogDirectory, PartitionId } from '@millrace/log';
import { DescribeLogDirs, type DescribeLogDirsRequest, type DescribeLogDirsResponse } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

type TopicSizes = DescribeLogDirsResponse['results'][number]['topics'][number];
type PartitionFilter = (id: PartitionId) => boolean;

export const describeLogDirs = handle(DescribeLogDirs, {
  maxVersion: 4,
  requires: () => permission('describe', 'cluster'),
  answer(request, { partitions }) {
    const isAsked = filterOf(request);
    return {
      results: partitions.directories.map((directory) => ({
        logDir: directory.path,
        topics: sizesIn(directory, isAsked),
        ...directory.space(),
      })),
    };
  },
});

function filterOf({ topics }: DescribeLogDirsRequest): PartitionFilter {
  if (topics === null) return () => true;
  const asked = new Map<string, Set<number>>();
  for (const { topic, partitions } of topics) {
    const indexes = asked.get(topic) ?? new Set();
    for (const index of partitions) indexes.add(index);
    asked.set(topic, indexes);
  }
  return ({ topic, partition }) => asked.get(topic)?.has(partition) ?? false;
}

function sizesIn(directory: LogDirectory, isAsked: PartitionFilter): TopicSizes[] {
  const topics = new Map<string, TopicSizes>();
  for (const { id, contents } of directory.logs) {
    if (!isAsked(id)) continue;
    const topic = topics.get(id.topic) ?? { name: id.topic, partitions: [] };
    topic.partitions.push({
      partitionIndex: id.partition,
      partitionSize: contents.size,
      offsetLag: 0,
      isFutureKey: false,
    });
    topics.set(id.topic, topic);
  }
  return [...topics.values()];
}
