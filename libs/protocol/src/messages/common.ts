import { array, int32, string, struct } from '../schema/field-types.ts';

/** Stands in for a bit set of authorized operations that the client did not ask for (KIP-430). */
export const OPERATIONS_OMITTED = -0x8000_0000;

/** Points a client at a partition's new leader, which saves it a Metadata request (KIP-951). */
export const currentLeader = struct({
  leaderId: int32().default(-1),
  leaderEpoch: int32().default(-1),
});

/** The addresses of the brokers that `currentLeader` names. */
export const nodeEndpoints = array({
  nodeId: int32(),
  host: string(),
  port: int32(),
  rack: string().nullable().default(null),
});
