import { DeleteTopics, type DeleteTopicsRequest, ErrorCode, NO_UUID, type ResponseInput } from '@millrace/protocol';
import { changeItems, uniqueBy } from '../controller/items.ts';
import { decideTopicDeletion, type TopicReference } from '../controller/topic-deletion.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

export const deleteTopics = handle(DeleteTopics, {
  runsOnController: true,
  requires: (request) =>
    referencesOf(request).map(({ name, topicId }) =>
      permission('delete', name === null ? { topicId } : { topic: name }),
    ),
  refuse,
  async answer(request, { controller, config }: NodeServices, { version }) {
    const items = referencesOf(request);
    if (!config.values['delete.topic.enable']) {
      // Older clients do not know the code that says so.
      const errorCode = version < 3 ? ErrorCode.InvalidRequest : ErrorCode.TopicDeletionDisabled;
      const disabled = refusal(errorCode, 'Topic deletion is disabled, because delete.topic.enable is false.');
      return refuse(request, disabled);
    }
    const outcomes = await changeItems(controller, { items }, (image) => decideTopicDeletion(image, items));
    const responses = outcomes.map(([reference, result]) =>
      isRefusal(result) ? { ...reference, ...result } : { name: result.name, topicId: result.id },
    );
    return { responses: uniqueBy(responses, ({ name, topicId }) => topicId + name) };
  },
});

function refuse(request: DeleteTopicsRequest, refused: Refusal): ResponseInput<typeof DeleteTopics> {
  return { responses: referencesOf(request).map((reference) => ({ ...reference, ...refused })) };
}

function referencesOf({ topics, topicNames }: DeleteTopicsRequest): TopicReference[] {
  return [...topics, ...topicNames.map((name) => ({ name, topicId: NO_UUID }))];
}
