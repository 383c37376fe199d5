import type { Api } from '@millrace/protocol';
import type { Handler } from '../dispatch/handler.ts';
import { QUORUM_HANDLERS } from '../quorum/index.ts';
import type { NodeServices } from '../services.ts';
import { addRaftVoter } from './add-raft-voter.ts';
import { alterConfigs } from './alter-configs.ts';
import { alterPartitionReassignments } from './alter-partition-reassignments.ts';
import { apiVersions } from './api-versions.ts';
import { CONTROL_HANDLERS } from './control.ts';
import { createPartitions } from './create-partitions.ts';
import { createTopics } from './create-topics.ts';
import { deleteGroups } from './delete-groups.ts';
import { deleteRecords } from './delete-records.ts';
import { deleteTopics } from './delete-topics.ts';
import { describeCluster } from './describe-cluster.ts';
import { describeConfigs } from './describe-configs.ts';
import { describeGroups } from './describe-groups.ts';
import { describeLogDirs } from './describe-log-dirs.ts';
import { describeQuorum } from './describe-quorum.ts';
import { electLeaders } from './elect-leaders.ts';
import { fetch } from './fetch.ts';
import { findCoordinator } from './find-coordinator.ts';
import { heartbeat } from './heartbeat.ts';
import { incrementalAlterConfigs } from './incremental-alter-configs.ts';
import { initProducerId } from './init-producer-id.ts';
import { joinGroup } from './join-group.ts';
import { leaveGroup } from './leave-group.ts';
import { listGroups } from './list-groups.ts';
import { listOffsets } from './list-offsets.ts';
import { listPartitionReassignments } from './list-partition-reassignments.ts';
import { metadata } from './metadata.ts';
import { offsetCommit } from './offset-commit.ts';
import { offsetDelete } from './offset-delete.ts';
import { offsetFetch } from './offset-fetch.ts';
import { offsetForLeaderEpoch } from './offset-for-leader-epoch.ts';
import { produce } from './produce.ts';
import { removeRaftVoter } from './remove-raft-voter.ts';
import { syncGroup } from './sync-group.ts';
import { unregisterBroker } from './unregister-broker.ts';

const RECORDS = [produce, fetch, listOffsets, offsetForLeaderEpoch, initProducerId, deleteRecords];
const GROUPS = [findCoordinator, joinGroup, syncGroup, heartbeat, leaveGroup, describeGroups, listGroups, deleteGroups];
const OFFSETS = [offsetCommit, offsetFetch, offsetDelete];
const DESCRIPTIONS = [metadata, describeCluster, describeLogDirs, describeConfigs];

const TOPICS = [createTopics, deleteTopics, createPartitions, alterConfigs, incrementalAlterConfigs];
const PLACEMENT = [electLeaders, alterPartitionReassignments, listPartitionReassignments, unregisterBroker];
const QUORUM = [describeQuorum, addRaftVoter, removeRaftVoter];
const ADMINISTRATION: readonly Handler<Api, NodeServices>[] = [...TOPICS, ...PLACEMENT, ...QUORUM];

const FOR_CLIENTS: readonly Handler[] = [...RECORDS, ...GROUPS, ...OFFSETS, ...DESCRIPTIONS, ...ADMINISTRATION];

const FOR_NODES: readonly Handler<Api, NodeServices>[] = [
  ...QUORUM_HANDLERS,
  ...CONTROL_HANDLERS,
  // This is where brokers forward them to, so they go no further.
  ...ADMINISTRATION.map((handler) => ({ ...handler, runsOnController: false })),
];

/** What a broker's listeners serve. */
export const HANDLERS: readonly Handler[] = [...FOR_CLIENTS, apiVersions(FOR_CLIENTS)];

/** What the controller listener serves. */
export const CONTROLLER_HANDLERS: readonly Handler<Api, NodeServices>[] = [...FOR_NODES, apiVersions(FOR_NODES)];
