import { CreateTopics, type CreateTopicsRequest, ErrorCode, type ResponseInput } from '@millrace/protocol';
import { describeTopicConfig } from '../config/index.ts';
import { uniqueBy } from '../controller/items.ts';
import type { TopicMetadata } from '../controller/metadata-image.ts';
import { createTopicsWhenPossible } from '../controller/topic-creation.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

/** Each topic is answered with its whole configuration, so a response is far larger than its request. */
const MAX_TOPICS = 10_000;
const TOO_MANY = refusal(ErrorCode.PolicyViolation, `One request may create at most ${MAX_TOPICS} topics.`);

export const createTopics = handle(CreateTopics, {
  runsOnController: true,
  requires: ({ topics }) => topics.map(({ name }) => permission('create', { topic: name })),
  refuse,
  async answer(request, services: NodeServices) {
    const { topics, validateOnly } = request;
    if (topics.length > MAX_TOPICS) return refuse(request, TOO_MANY);

    const items = topics.map((topic) => ({
      ...topic,
      overrides: new Map(topic.configs.map(({ name, value }) => [name, value])),
    }));
    const outcomes = await createTopicsWhenPossible(services, { items, validateOnly });
    const answers = outcomes.map(([{ name }, result]) =>
      isRefusal(result) ? { name, ...result } : described(result, services),
    );
    return { topics: uniqueBy(answers, ({ name }) => name) };
  },
});

function refuse({ topics }: CreateTopicsRequest, refused: Refusal): ResponseInput<typeof CreateTopics> {
  return { topics: topics.map(({ name }) => ({ name, ...refused })) };
}

function described(
  topic: TopicMetadata,
  { metadata, config }: NodeServices,
): ResponseInput<typeof CreateTopics>['topics'][number] {
  return {
    name: topic.name,
    topicId: topic.id,
    numPartitions: topic.partitions.length,
    replicationFactor: topic.partitions[0]!.replicas.length,
    configs: describeTopicConfig(metadata.configLayers(config, topic)).map(({ name, value, readOnly, source }) => ({
      name,
      value,
      readOnly,
      configSource: source,
      isSensitive: false,
    })),
  };
}
