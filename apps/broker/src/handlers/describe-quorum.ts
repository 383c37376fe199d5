import { DescribeQuorum, ErrorCode, NO_UUID, type DescribeQuorumResponse } from '@millrace/protocol';
import type { ReplicaDescription } from '@millrace/raft';
import { parseEndpoint, type Clock } from '@millrace/service';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { METADATA_TOPIC, NOT_LEADER } from '../quorum/index.ts';
import { refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

type ReplicaState = DescribeQuorumResponse['topics'][number]['partitions'][number]['observers'][number];

const NO_QUORUM = { leaderId: -1, leaderEpoch: -1, highWatermark: -1, currentVoters: [], observers: [] };
const UNKNOWN_LOG = refusal(ErrorCode.UnknownTopicOrPartition, `Only ${METADATA_TOPIC.topic}-0 has a quorum.`);

export const describeQuorum = handle<typeof DescribeQuorum, NodeServices>(DescribeQuorum, {
  runsOnController: true,
  requires: () => permission('describe', 'cluster'),
  answer({ topics }, { quorum, clock, config }) {
    const description = quorum.describe();
    const state = description && {
      leaderId: description.leaderId,
      leaderEpoch: description.epoch,
      highWatermark: description.commitOffset,
      currentVoters: description.voters.map((voter) => replicaState(voter, clock)),
      observers: description.observers.map((observer) => replicaState(observer, clock)),
    };
    // As in Kafka, the one log must be all that is asked about.
    const isKnown =
      topics.length === 1 && topics[0]!.topicName === METADATA_TOPIC.topic && topics[0]!.partitions.length === 1;
    const name = config.controllerListeners[0]?.name ?? '';
    return {
      topics: topics.map(({ topicName, partitions }) => ({
        topicName,
        partitions: partitions.map(({ partitionIndex }) => ({
          partitionIndex,
          ...NO_QUORUM,
          ...(isKnown && partitionIndex === 0 ? (state ?? NOT_LEADER) : UNKNOWN_LOG),
        })),
      })),
      nodes: (description?.voters ?? []).flatMap(({ id, address }) => {
        const endpoint = parseEndpoint(address);
        return endpoint ? { nodeId: id, listeners: [{ name, ...endpoint }] } : [];
      }),
    };
  },
});

function replicaState(replica: ReplicaDescription, clock: Clock): ReplicaState {
  const timestampOf = (monotonicMs: number | null): number =>
    monotonicMs === null ? -1 : Math.floor(clock.now() - (clock.monotonicMs() - monotonicMs));
  return {
    replicaId: replica.id,
    replicaDirectoryId: replica.directoryId ?? NO_UUID,
    logEndOffset: replica.endOffset ?? -1,
    lastFetchTimestamp: timestampOf(replica.lastFetchMs),
    lastCaughtUpTimestamp: timestampOf(replica.lastCaughtUpMs),
  };
}
