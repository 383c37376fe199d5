export { RaftNode } from './raft-node.ts';
export type { QuorumDescription, ReplicaDescription } from './leader/describe-quorum.ts';
export type { DurableState, Entry, HardState, Snapshot, Write } from './log/durable-state.ts';
export type * from './messages.ts';
export { DEFAULT_TUNING, type RaftOptions, type Tuning } from './options.ts';
export type * from './ready.ts';
export type { Endpoint, ReplicaKey, Voter } from './voters.ts';
