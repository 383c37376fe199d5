import type { Handler } from '../dispatch/handler.ts';
import { alterConfigs } from './alter-configs.ts';
import { apiVersions } from './api-versions.ts';
import { createPartitions } from './create-partitions.ts';
import { createTopics } from './create-topics.ts';
import { deleteGroups } from './delete-groups.ts';
import { deleteRecords } from './delete-records.ts';
import { deleteTopics } from './delete-topics.ts';
import { describeCluster } from './describe-cluster.ts';
import { describeConfigs } from './describe-configs.ts';
import { describeGroups } from './describe-groups.ts';
import { describeLogDirs } from './describe-log-dirs.ts';
import { fetch } from './fetch.ts';
import { findCoordinator } from './find-coordinator.ts';
import { heartbeat } from './heartbeat.ts';
import { incrementalAlterConfigs } from './incremental-alter-configs.ts';
import { initProducerId } from './init-producer-id.ts';
import { joinGroup } from './join-group.ts';
import { leaveGroup } from './leave-group.ts';
import { listGroups } from './list-groups.ts';
import { listOffsets } from './list-offsets.ts';
import { metadata } from './metadata.ts';
import { offsetCommit } from './offset-commit.ts';
import { offsetDelete } from './offset-delete.ts';
import { offsetFetch } from './offset-fetch.ts';
import { offsetForLeaderEpoch } from './offset-for-leader-epoch.ts';
import { produce } from './produce.ts';
import { syncGroup } from './sync-group.ts';

const RECORDS = [produce, fetch, listOffsets, offsetForLeaderEpoch, initProducerId];
const GROUPS = [findCoordinator, joinGroup, syncGroup, heartbeat, leaveGroup, describeGroups, listGroups, deleteGroups];
const OFFSETS = [offsetCommit, offsetFetch, offsetDelete];
const TOPICS = [metadata, createTopics, deleteTopics, createPartitions, deleteRecords];
const CLUSTER = [describeCluster, describeLogDirs, describeConfigs, alterConfigs, incrementalAlterConfigs];

const SERVED: readonly Handler[] = [...RECORDS, ...GROUPS, ...OFFSETS, ...TOPICS, ...CLUSTER];

export const HANDLERS: readonly Handler[] = [...SERVED, apiVersions(SERVED)];
