import { DeleteTopics, type DeleteTopicsRequest, ErrorCode, NO_UUID } from '@millrace/protocol';
import { changeItems, uniqueBy } from '../controller/items.ts';
import { decideTopicDeletion, type TopicReference } from '../controller/topic-deletion.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal } from '../refusal.ts';

export const deleteTopics = handle(DeleteTopics, {
  requires: (request) =>
    referencesOf(request).map(({ name, topicId }) =>
      permission('delete', name === null ? { topicId } : { topic: name }),
    ),
  async answer(request, { controller, config }, { version }) {
    const items = referencesOf(request);
    if (!config.values['delete.topic.enable']) {
      // Older clients do not know the code that says so.
      const errorCode = version < 3 ? ErrorCode.InvalidRequest : ErrorCode.TopicDeletionDisabled;
      const disabled = refusal(errorCode, 'Topic deletion is disabled, because delete.topic.enable is false.');
      return { responses: items.map((reference) => ({ ...reference, ...disabled })) };
    }
    const outcomes = await changeItems(controller, { items }, (image) => decideTopicDeletion(image, items));
    const responses = outcomes.map(([reference, result]) =>
      isRefusal(result) ? { ...reference, ...result } : { name: result.name, topicId: result.id },
    );
    return { responses: uniqueBy(responses, ({ name, topicId }) => topicId + name) };
  },
});

function referencesOf({ topics, topicNames }: DeleteTopicsRequest): TopicReference[] {
  return [...topics, ...topicNames.map((name) => ({ name, topicId: NO_UUID }))];
}
