import { ElectLeaders, ErrorCode, type ElectLeadersRequest, type ResponseInput } from '@millrace/protocol';
import { changeItems } from '../controller/items.ts';
import { decideElections } from '../controller/partitions/leader-election.ts';
import { allPartitions, byTopic, type PartitionName } from '../controller/partitions/named-partitions.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { refusal, type Refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

type Response = ResponseInput<typeof ElectLeaders>;

/** By their numbers in the request. */
const ELECTIONS = ['preferred', 'unclean'] as const;

export const electLeaders = handle(ElectLeaders, {
  runsOnController: true,
  requires: () => permission('alter', 'cluster'),
  refuse,
  async answer(request, { controller, config, metadata }: NodeServices) {
    const election = ELECTIONS[request.electionType];
    if (!election)
      return refuse(request, refusal(ErrorCode.InvalidRequest, `Unknown election type ${request.electionType}.`));

    const asksForAll = request.topicPartitions === null;
    const items = asksForAll ? allPartitions(metadata) : partitionsOf(request);
    const outcomes = await changeItems(controller, { items }, (image) =>
      decideElections(image, config, items, election),
    );
    return respond(outcomes.filter(([, refused]) => !asksForAll || refused?.errorCode !== ErrorCode.ElectionNotNeeded));
  },
});

function refuse(request: ElectLeadersRequest, refused: Refusal): Response {
  return { errorCode: refused.errorCode, ...respond(partitionsOf(request).map((partition) => [partition, refused])) };
}

function partitionsOf({ topicPartitions }: ElectLeadersRequest): PartitionName[] {
  return (topicPartitions ?? []).flatMap(({ topic, partitions }) => partitions.map((index) => ({ topic, index })));
}

function respond(outcomes: readonly [PartitionName, Refusal | undefined][]): Response {
  const topics = byTopic(outcomes.map(([{ topic, index }, refused]) => [topic, { partitionId: index, ...refused }]));
  return { replicaElectionResults: topics.map(([topic, partitionResult]) => ({ topic, partitionResult })) };
}
