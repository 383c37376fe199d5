import { ErrorCode, OffsetFetch, type OffsetFetchRequest } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { noOffset, type RequestedTopics } from '../groups/index.ts';

const FIRST_VERSION_WITH_GROUP_ERROR = 2;
const FIRST_BATCHED_VERSION = 8;

export const offsetFetch = handle(OffsetFetch, {
  maxVersion: 9,
  requires: (request) =>
    (request.groups.length > 0 ? request.groups : [request]).flatMap(({ groupId, topics }) => [
      permission('describe', { group: groupId }),
      ...(topics ?? []).map(({ name }) => permission('describe', { topic: name })),
    ]),

  answer(request, { groups }, { version }) {
    if (version >= FIRST_BATCHED_VERSION) {
      const requested = [...topicsByGroup(request)];
      return {
        groups: requested.map(([groupId, topics]) => ({
          groupId,
          ...groups.fetchOffsets(groupId, topics, request.requireStable),
        })),
      };
    }

    const fetched = groups.fetchOffsets(request.groupId, request.topics, request.requireStable);
    if (version >= FIRST_VERSION_WITH_GROUP_ERROR || fetched.errorCode === ErrorCode.None) return fetched;
    const topics = request.topics?.map(({ name, partitionIndexes }) => ({
      name,
      partitions: partitionIndexes.map((index) => noOffset(index, fetched.errorCode)),
    }));
    return { topics };
  },
});

/** A group that is named twice is answered once, so that a small request cannot ask for a huge response. */
function topicsByGroup({ groups }: OffsetFetchRequest): Map<string, RequestedTopics> {
  const merged = new Map<string, RequestedTopics>();
  for (const { groupId, topics } of groups) {
    const earlier = merged.get(groupId);
    if (earlier === undefined || topics === null) merged.set(groupId, topics && [...topics]);
    else for (const topic of topics) earlier?.push(topic);
  }
  return merged;
}
