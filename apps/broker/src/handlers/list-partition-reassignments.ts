import { ListPartitionReassignments } from '@millrace/protocol';
import { allPartitions, byTopic } from '../controller/partitions/named-partitions.ts';
import { isMoving } from '../controller/partitions/next-partition.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { NodeServices } from '../services.ts';

/** The controller answers, so that a reassignment that was started through another broker is never missed. */
export const listPartitionReassignments = handle(ListPartitionReassignments, {
  runsOnController: true,
  requires: () => permission('describe', 'cluster'),
  answer({ topics }, { metadata }: NodeServices) {
    const asked = topics?.flatMap(({ name, partitionIndexes }) =>
      partitionIndexes.map((index) => ({ topic: name, index })),
    );
    const moves = (asked ?? allPartitions(metadata)).flatMap(({ topic, index }) => {
      const partition = metadata.topicsByName.get(topic)?.partitions[index];
      if (!partition || !isMoving(partition)) return [];
      const { replicas, movingFrom, movingTo } = partition;
      const addingReplicas = movingTo.filter((id) => !movingFrom.includes(id));
      const removingReplicas = replicas.filter((id) => !movingTo.includes(id));
      return [[topic, { partitionIndex: index, replicas, addingReplicas, removingReplicas }] as const];
    });
    return { topics: byTopic(moves).map(([name, partitions]) => ({ name, partitions })) };
  },
});
