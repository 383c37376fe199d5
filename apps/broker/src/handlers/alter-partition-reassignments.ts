import { AlterPartitionReassignments } from '@millrace/protocol';
import { changeItems } from '../controller/items.ts';
import { byTopic } from '../controller/partitions/named-partitions.ts';
import { decideReassignments } from '../controller/partitions/reassignment.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { NodeServices } from '../services.ts';

export const alterPartitionReassignments = handle(AlterPartitionReassignments, {
  maxVersion: 0,
  runsOnController: true,
  requires: () => permission('alter', 'cluster'),
  refuse: ({ topics }, refused) => ({
    ...refused,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...refused })),
    })),
  }),
  async answer({ topics }, { controller, config }: NodeServices) {
    const items = topics.flatMap(({ name, partitions }) =>
      partitions.map(({ partitionIndex, replicas }) => ({ topic: name, index: partitionIndex, replicas })),
    );
    const outcomes = await changeItems(controller, { items }, (image) => decideReassignments(image, config, items));
    const answers = byTopic(
      outcomes.map(([{ topic, index }, refused]) => [topic, { partitionIndex: index, ...refused }]),
    );
    return { responses: answers.map(([name, partitions]) => ({ name, partitions })) };
  },
});
