import { CreateTopics, ErrorCode, randomUuid, type ResponseInput } from '@millrace/protocol';
import { describeTopicConfig } from '../config/index.ts';
import { changeItems, uniqueBy } from '../controller/items.ts';
import type { TopicMetadata } from '../controller/metadata-image.ts';
import { decideTopicCreation } from '../controller/topic-creation.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal } from '../refusal.ts';
import type { Services } from '../services.ts';

/** Each topic is answered with its whole configuration, so a response is far larger than its request. */
const MAX_TOPICS = 10_000;
const TOO_MANY = refusal(ErrorCode.PolicyViolation, `One request may create at most ${MAX_TOPICS} topics.`);

export const createTopics = handle(CreateTopics, {
  requires: ({ topics }) => topics.map(({ name }) => permission('create', { topic: name })),
  async answer({ topics, validateOnly }, services) {
    if (topics.length > MAX_TOPICS) return { topics: topics.map(({ name }) => ({ name, ...TOO_MANY })) };

    const items = topics.map((topic) => ({
      ...topic,
      overrides: new Map(topic.configs.map(({ name, value }) => [name, value])),
    }));
    const outcomes = await changeItems(services.controller, { items, validateOnly }, (image) =>
      decideTopicCreation(image, items, { config: services.config, newId: randomUuid }),
    );
    const answers = outcomes.map(([{ name }, result]) =>
      isRefusal(result) ? { name, ...result } : described(result, services),
    );
    return { topics: uniqueBy(answers, ({ name }) => name) };
  },
});

function described(
  topic: TopicMetadata,
  { metadata, config }: Services,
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
