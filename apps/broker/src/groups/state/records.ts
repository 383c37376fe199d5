import {
  array,
  bigInt64,
  bytes,
  defineMessage,
  int32,
  int64,
  MalformedMessageError,
  string,
  uuid,
  type MessageOf,
} from '@millrace/protocol';
import type { StoredRecord } from '../runtime/state-machine.ts';

/** All that `__consumer_offsets` says, in Kafka's own formats. A null value is a tombstone. */
export type GroupRecord = OffsetRecord | MembershipRecord;

export interface OffsetKey {
  readonly groupId: string;
  readonly topic: string;
  readonly partition: number;
}

export interface OffsetRecord extends OffsetKey {
  readonly kind: 'offset';
  readonly value: CommittedOffset | null;
}

export interface OffsetCommitRecord extends OffsetRecord {
  readonly value: CommittedOffset;
}

export interface MembershipRecord {
  readonly kind: 'membership';
  readonly groupId: string;
  readonly value: StoredMembership | null;
}

export type CommittedOffset = MessageOf<typeof OffsetCommitValue>;
export type StoredMembership = MessageOf<typeof GroupMetadataValue>;

// A key's version tells the kind of its record.
const OffsetCommitKey = defineMessage({
  name: 'OffsetCommitKey',
  versions: { min: 0, max: 1 },
  fields: { groupId: string(), topic: string(), partition: int32() },
});

const GroupMetadataKey = defineMessage({
  name: 'GroupMetadataKey',
  versions: { min: 2, max: 2 },
  fields: { groupId: string() },
});

const OffsetCommitValue = defineMessage({
  name: 'OffsetCommitValue',
  versions: { min: 0, max: 4, flexibleSince: 4 },
  fields: {
    offset: bigInt64(),
    leaderEpoch: int32().since(3, { default: -1 }),
    metadata: string(),
    commitTimestamp: int64(),
    expireTimestamp: int64().since(1).until(1, { default: -1 }),
    /** Tells the topic from an earlier one of the same name. */
    topicId: uuid().since(4).tagged(0),
  },
});

const GroupMetadataValue = defineMessage({
  name: 'GroupMetadataValue',
  versions: { min: 0, max: 4, flexibleSince: 4 },
  fields: {
    protocolType: string(),
    generationId: int32(),
    protocolName: string().nullable(),
    leaderId: string().nullable(),
    stateTimestamp: int64().since(2, { default: -1 }),
    members: array({
      memberId: string(),
      groupInstanceId: string().nullable().since(3, { default: null }),
      clientId: string(),
      clientHost: string(),
      rebalanceTimeoutMs: int32().since(1, { default: -1 }),
      sessionTimeoutMs: int32(),
      subscription: bytes(),
      assignment: bytes(),
    }),
  },
});

export const NO_TIMESTAMP = -1;

/** The only version with an `expireTimestamp`. It has no leader epoch or topic id. */
const EXPIRING_OFFSET_VERSION = 1;
/** What Kafka writes. Version 4 adds nothing but room for tagged fields. */
const GROUP_METADATA_VERSION = 3;
const KEY_VERSION_BYTES = 2;

export function encodeRecord(record: GroupRecord): StoredRecord {
  if (record.kind === 'offset') {
    const version = record.value?.expireTimestamp === NO_TIMESTAMP ? undefined : EXPIRING_OFFSET_VERSION;
    const value = record.value && OffsetCommitValue.encodeVersioned(record.value, version);
    return { key: OffsetCommitKey.encodeVersioned(record), value };
  }
  const value = record.value && GroupMetadataValue.encodeVersioned(record.value, GROUP_METADATA_VERSION);
  return { key: GroupMetadataKey.encodeVersioned(record), value };
}

/** Undefined for the records of newer group protocols, which KIP-915 says to pass over. */
export function decodeRecord({ key, value }: StoredRecord): GroupRecord | undefined {
  if (key.length < KEY_VERSION_BYTES) throw new MalformedMessageError("A group record's key has no version.");
  const keyVersion = key.readInt16BE(0);
  if (keyVersion > GroupMetadataKey.versions.max) return undefined;
  if (keyVersion === GroupMetadataKey.versions.max) {
    const { groupId } = GroupMetadataKey.decodeVersioned(key).value;
    return { kind: 'membership', groupId, value: value && GroupMetadataValue.decodeVersioned(value).value };
  }
  const { groupId, topic, partition } = OffsetCommitKey.decodeVersioned(key).value;
  return { kind: 'offset', groupId, topic, partition, value: value && OffsetCommitValue.decodeVersioned(value).value };
}

export function offsetTombstone({ groupId, topic, partition }: OffsetKey): OffsetRecord {
  return { kind: 'offset', groupId, topic, partition, value: null };
}
