import { gauge, type MetricFamily } from '@millrace/service';
import type { Applier } from './applier.ts';

export function quorumMetrics({ leader, epoch, endOffset }: Applier, voterCount: number): MetricFamily[] {
  return [
    gauge('millrace_quorum_leader_id', "The quorum's leader as this node knows it, or -1.", leader?.nodeId ?? -1),
    gauge('millrace_quorum_epoch', 'Rises with each election.', epoch),
    gauge('millrace_quorum_applied_offset', 'How much of the metadata log this node has applied.', endOffset),
    gauge('millrace_quorum_voters', 'Nodes with a vote.', voterCount),
  ];
}
