// These assertions are checked by the compiler, in `npm run typecheck`.
import { expectTypeOf } from 'vitest';
import {
  encodeResponse,
  Heartbeat,
  JoinGroup,
  type Chunk,
  type Connection,
  type ConsumerProtocolSubscription,
  type ErrorCode,
  type Fetch,
  type FetchResponse,
  type MessageInput,
  type Metadata,
  type OffsetCommitRequest,
  type RequestInput,
  type RequestOf,
  type ResponseInput,
  type ResponseOf,
} from './index.ts';

// Decoded values have every field.
expectTypeOf<RequestOf<typeof Heartbeat>>().toEqualTypeOf<{
  groupId: string;
  generationId: number;
  memberId: string;
  groupInstanceId: string | null;
}>();
expectTypeOf<ConsumerProtocolSubscription>().toEqualTypeOf<{
  topics: string[];
  userData: Buffer | null;
  ownedPartitions: { topic: string; partitions: number[] }[];
  generationId: number;
  rackId: string | null;
}>();
expectTypeOf<OffsetCommitRequest['topics'][number]['partitions'][number]['committedOffset']>().toEqualTypeOf<bigint>();

// Inputs may leave out what has a default or a version gate, and take readonly arrays.
expectTypeOf<ResponseInput<typeof Heartbeat>>().toEqualTypeOf<{
  readonly throttleTimeMs?: number;
  readonly errorCode?: ErrorCode;
}>();
expectTypeOf<MessageInput<typeof ConsumerProtocolSubscription>>().toEqualTypeOf<{
  readonly topics: readonly string[];
  readonly userData?: Buffer | null;
  readonly ownedPartitions?: readonly { readonly topic: string; readonly partitions: readonly number[] }[];
  readonly generationId?: number;
  readonly rackId?: string | null;
}>();
expectTypeOf<{ topics: null }>().toExtend<RequestInput<typeof Metadata>>();
expectTypeOf<{ groupId: string }>().not.toExtend<RequestInput<typeof Heartbeat>>();

// What was decoded can be encoded again, and only inputs take external bytes.
type FetchInput = ResponseInput<typeof Fetch>;
expectTypeOf<FetchResponse>().toExtend<FetchInput>();
expectTypeOf<FetchResponse['responses'][number]['partitions'][number]['records']>().toEqualTypeOf<Buffer | null>();
expectTypeOf<FetchInput['responses'][number]['partitions'][number]['records']>().toEqualTypeOf<Chunk | null>();

// The api argument decides the other types.
declare const connection: Connection;
expectTypeOf(connection.send(Heartbeat, 4, { groupId: 'g', generationId: 1, memberId: 'm' })).resolves.toEqualTypeOf<
  ResponseOf<typeof Heartbeat>
>();
// @ts-expect-error A required field is missing.
encodeResponse(JoinGroup, 9, 1, { protocolName: null, leader: '', members: [] });
// @ts-expect-error A field is misspelled.
encodeResponse(Heartbeat, 4, 1, { throttleMs: 1 });
