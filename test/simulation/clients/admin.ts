import {
  AlterPartitionReassignments,
  CreateTopics,
  DeleteRecords,
  DeleteTopics,
  ElectLeaders,
  ErrorCode,
  IncrementalAlterConfigs,
} from '@millrace/protocol';
import { OFFSETS_TOPIC, type Scenario, type TopicPlan } from '../scenario.ts';
import type { Client } from './client.ts';

const HIGH_WATERMARK = -1;
const PREFERRED_ELECTION = 0;
const TOPIC_RESOURCE = 2;
const SET = 0;

/** Does what an operator would, at the worst of times. It retries nothing. */
export async function administer(client: Client, { topics, bearsLostDisk }: Scenario): Promise<void> {
  const { world } = client;
  const { random } = world;
  const scratch = topics.find(({ name }) => name === 'scratch')!;
  const movable = [...topics, { name: OFFSETS_TOPIC, partitionCount: 1, replicationFactor: 3 }];

  const reassign = async (): Promise<void> => {
    const { name, partitionCount, replicationFactor } = random.pick(movable);
    const partitionIndex = random.below(partitionCount);
    const move = (replicas: number[] | null): Promise<unknown> =>
      client.call(AlterPartitionReassignments, 0, { topics: [{ name, partitions: [{ partitionIndex, replicas }] }] });
    const moved = move(random.shuffled(client.brokerIds).slice(0, random.pick([replicationFactor, 2, 3])));
    if (random.chance(0.3)) await world.sleep(world.spread(5, 300)).then(() => move(null));
    await moved;
  };
  const elect = (): Promise<unknown> =>
    client.call(ElectLeaders, 2, { electionType: PREFERRED_ELECTION, topicPartitions: null });
  const deleteRecords = (): Promise<unknown> => {
    const partitions = [{ partitionIndex: 0, offset: random.chance(0.5) ? HIGH_WATERMARK : random.below(60) }];
    const request = { topics: [{ name: 'trimmed', partitions }], timeoutMs: 300 };
    return client.call(DeleteRecords, 2, request, client.partition('trimmed', 0)?.leaderId);
  };
  const changeMinIsr = (): Promise<unknown> => {
    const value = random.pick(['2', '2', '3', bearsLostDisk ? '2' : '1']);
    const configs = [{ name: 'min.insync.replicas', configOperation: SET, value }];
    const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: random.pick(topics).name, configs }];
    return client.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
  };
  const recreate = async (): Promise<void> => {
    const response = await client.call(DeleteTopics, 5, { topicNames: [scratch.name], timeoutMs: 300 });
    if (response?.responses[0]?.errorCode === ErrorCode.None) world.count('deleted topic');
    await createTopics(client, [scratch]);
  };

  while (!client.isFinishing) {
    await random.pick([reassign, reassign, reassign, elect, deleteRecords, changeMinIsr, recreate])();
    await world.sleep(world.spread(50, 1000));
  }
}

/** Returns whether all exist. */
export async function createTopics(client: Client, plans: readonly TopicPlan[]): Promise<boolean> {
  const topics = plans.map(({ name, partitionCount, replicationFactor, configs }) => ({
    name,
    numPartitions: partitionCount,
    replicationFactor,
    assignments: [],
    configs: Object.entries(configs).map(([key, value]) => ({ name: key, value })),
  }));
  const response = await client.call(CreateTopics, 7, { topics });
  const exists = (errorCode: ErrorCode): boolean =>
    errorCode === ErrorCode.None || errorCode === ErrorCode.TopicAlreadyExists;
  return response?.topics.every(({ errorCode }) => exists(errorCode)) ?? false;
}
