// What it takes to run a node in an environment of one's own, and to look into it, as the simulator does.

export type { TaskRunner } from '../background/task-runner.ts';
export { createTasks } from '../background/tasks.ts';
export { loadBrokerConfig, type BrokerConfig, type Listener } from '../config/index.ts';
export { encodeChange } from '../controller/change-codec.ts';
export type { MetadataImage, PartitionMetadata } from '../controller/metadata-image.ts';
export type { RequestDispatcher } from '../dispatch/dispatcher.ts';
export type { CallerConnection } from '../dispatch/handler.ts';
export type { Environment } from '../environment.ts';
export type { Network, PeerConnection, Server } from '../network/network.ts';
export { Peer } from '../network/peer.ts';
export { hardStateFileIn, METADATA_TOPIC } from '../quorum/quorum-storage.ts';
export { RAFT_APIS } from '../quorum/raft-apis.ts';
export type { Leadership } from '../replication/leadership.ts';
export type { Partition } from '../replication/partition.ts';
export { ClusterNode } from './cluster-node.ts';
