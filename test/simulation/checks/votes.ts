import { hardStateFileIn, METADATA_TOPIC, RAFT_APIS } from '@millrace/broker/node';
import type { Api } from '@millrace/protocol';
import type { Response, VoteRequest } from '@millrace/raft';
import { DATA_DIRECTORY } from '../scenario.ts';
import type { Machine } from '../world/machine.ts';
import type { World } from '../world/world.ts';

/**
 * A forgotten vote elects two leaders only if its voter restarts within a contested election, which is too rare to
 * wait for. So each vote that reaches a candidate is looked for on the disk that a power loss would leave.
 */
export function checkVotes(
  world: World,
  machines: readonly Machine[],
): (api: Api, request: unknown, response: unknown) => void {
  return (api, request, response) => {
    if (api !== RAFT_APIS.vote) return;
    const { preVote, from: candidate } = request as VoteRequest & Pick<Response, 'from'>;
    const answer = response as Response;
    if (preVote || !('granted' in answer) || !answer.granted) return;

    const voter = machines.find(({ config }) => config.nodeId === answer.from.id)!;
    if (voter.wasWiped) return;
    const disk = voter.disk.afterCrash('power');
    const stored = hardStateFileIn(disk, `${DATA_DIRECTORY}/${METADATA_TOPIC.topic}`).read();
    const isKept =
      stored &&
      (stored.epoch > answer.epoch || (stored.epoch === answer.epoch && stored.votedFor?.id === candidate.id));
    if (!isKept)
      world.fail(
        `${voter.host} voted for ${candidate.id} in epoch ${answer.epoch}, but has ${JSON.stringify(stored)} on disk.`,
      );
    world.count('vote');
  };
}
