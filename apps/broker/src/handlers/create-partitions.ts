import { CreatePartitions } from '@millrace/protocol';
import { changeItems, uniqueBy } from '../controller/items.ts';
import { decidePartitionCreation } from '../controller/partition-creation.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { NodeServices } from '../services.ts';

export const createPartitions = handle(CreatePartitions, {
  runsOnController: true,
  requires: ({ topics }) => topics.map(({ name }) => permission('alter', { topic: name })),
  refuse: ({ topics }, refused) => ({ results: topics.map(({ name }) => ({ name, ...refused })) }),
  async answer({ topics: items, validateOnly }, { controller, config }: NodeServices) {
    const outcomes = await changeItems(controller, { items, validateOnly }, (image) =>
      decidePartitionCreation(image, items, config),
    );
    const results = outcomes.map(([{ name }, refused]) => ({ name, ...refused }));
    return { results: uniqueBy(results, ({ name }) => name) };
  },
});
