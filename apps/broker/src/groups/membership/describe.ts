import { ErrorCode, type DescribeGroupsResponse, type ListGroupsResponse } from '@millrace/protocol';
import type { GroupShard } from '../state/group-shard.ts';
import type { GroupState } from '../state/group.ts';
import { NO_BYTES } from '../state/member.ts';

export type GroupDescription = Omit<DescribeGroupsResponse['groups'][number], 'errorMessage' | 'authorizedOperations'>;
export type GroupListing = ListGroupsResponse['groups'][number];

/** Only a stable group shows its protocol, subscriptions and assignments. An unknown group is "Dead". */
export function describeGroup(shard: GroupShard, groupId: string): GroupDescription {
  const group = shard.find(groupId);
  if (!group) return { ...blankDescription(groupId, ErrorCode.None), groupState: 'Dead' };
  const isStable = group.state === 'Stable';
  return {
    errorCode: ErrorCode.None,
    groupId,
    groupState: group.state,
    protocolType: group.protocolType,
    protocolData: isStable ? group.protocolName! : '',
    members: Array.from(group.members.values(), (member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      memberMetadata: isStable ? group.subscriptionOf(member)! : NO_BYTES,
      memberAssignment: isStable ? member.assignment : NO_BYTES,
    })),
  };
}

export function blankDescription(groupId: string, errorCode: ErrorCode): GroupDescription {
  return { errorCode, groupId, groupState: '', protocolType: '', protocolData: '', members: [] };
}

export function listGroups(shard: GroupShard): GroupListing[] {
  return [
    ...Array.from(shard.groups.values(), ({ id, protocolType, state }) => listing(id, protocolType, state)),
    ...shard.commitOnlyGroupIds.map((groupId) => listing(groupId, '', 'Empty')),
  ];
}

function listing(groupId: string, protocolType: string, groupState: GroupState): GroupListing {
  return { groupId, protocolType, groupState, groupType: 'classic' };
}
