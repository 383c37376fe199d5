import { ErrorCode, NO_UUID } from '@millrace/protocol';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import { decideEach, type ItemDecisions, repeated } from './items.ts';
import type { MetadataImage, TopicMetadata } from './metadata-image.ts';
import { OFFSETS_TOPIC, unknownTopic } from './topic-names.ts';

/** By name with NO_UUID, or by id with a null name. */
export interface TopicReference {
  readonly name: string | null;
  readonly topicId: string;
}

/** Results in the topics that are gone. */
export function decideTopicDeletion(
  image: MetadataImage,
  references: readonly TopicReference[],
): ItemDecisions<TopicMetadata> {
  const topics = references.map((reference) => findTopic(image, reference));
  const duplicates = repeated(topics);

  return decideEach(topics, (topic) => {
    if (isRefusal(topic)) return topic;
    if (duplicates.has(topic)) return refusal(ErrorCode.InvalidRequest, `The request names '${topic.name}' twice.`);
    if (topic.name === OFFSETS_TOPIC) {
      return refusal(ErrorCode.InvalidRequest, `Deleting ${OFFSETS_TOPIC} would lose every group's committed offsets.`);
    }
    return { records: [{ kind: 'topic-removed', topicId: topic.id }], result: topic };
  });
}

function findTopic(image: MetadataImage, { name, topicId }: TopicReference): TopicMetadata | Refusal {
  if ((name === null) === (topicId === NO_UUID)) {
    return refusal(ErrorCode.InvalidRequest, "Give either a topic's name or its id.");
  }
  if (name !== null) return image.topicsByName.get(name) ?? unknownTopic(name);
  return image.topicsById.get(topicId) ?? refusal(ErrorCode.UnknownTopicId, `No topic has the id ${topicId}.`);
}
