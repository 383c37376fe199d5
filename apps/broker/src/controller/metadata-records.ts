import {
  array,
  boolean,
  defineMessage,
  int32,
  int64,
  string,
  uuid,
  type Fields,
  type Message,
  type MessageOf,
} from '@millrace/protocol';

function defineRecord<F extends Fields>(name: string, fields: F): Message<F> {
  return defineMessage({ name, versions: { min: 0, max: 0, flexibleSince: 0 }, fields });
}

/**
 * All that the metadata log can say. Each record states how something now is, so applying one twice does no harm.
 * A kind is stored by its name, which therefore never changes.
 */
export const METADATA_RECORDS = {
  broker: defineRecord('BrokerRecord', {
    nodeId: int32(),
    /** Rises with each registration, and so tells a broker's process from its earlier ones (KIP-903). */
    brokerEpoch: int64(),
    /** Chosen by the process, so that it knows its own registration. */
    incarnationId: uuid(),
    /** A fenced broker leads nothing, is in no ISR, and is hidden from clients. */
    isFenced: boolean(),
    /** The process is shutting down, and is never unfenced again. */
    hasLeft: boolean(),
    rack: string().nullable(),
    /** The one for other brokers comes first. */
    endpoints: array({ listenerName: string(), host: string(), port: int32() }),
    directoryIds: array(uuid()),
  }),
  'broker-removed': defineRecord('BrokerRemovedRecord', { nodeId: int32() }),
  topic: defineRecord('TopicRecord', { topicId: uuid(), name: string() }),
  'topic-removed': defineRecord('TopicRemovedRecord', { topicId: uuid() }),
  partition: defineRecord('PartitionRecord', {
    topicId: uuid(),
    index: int32(),
    replicas: array(int32()),
    isr: array(int32()),
    /** Replicas outside the ISR that are known to hold all below the high watermark (KIP-966). */
    elr: array(int32()),
    /** The high watermark stands still while the ISR is smaller. The ELR is only right under this very number. */
    minIsr: int32(),
    /** -1 when there is none. */
    leaderId: int32(),
    /** Rises whenever `leaderId` changes or a replica is dropped. */
    leaderEpoch: int32(),
    /** Rises with every record of the partition. */
    partitionEpoch: int32(),
    /** The replicas before and after a reassignment that is under way, and otherwise empty. */
    movingFrom: array(int32()),
    movingTo: array(int32()),
  }),
  /** The whole set of a topic's overrides. */
  'topic-config': defineRecord('TopicConfigRecord', {
    topicId: uuid(),
    overrides: array({ name: string(), value: string() }),
  }),
  /** The whole set of a broker's overrides, or of the cluster's. */
  'broker-config': defineRecord('BrokerConfigRecord', {
    nodeId: int32(),
    overrides: array({ name: string(), value: string() }),
  }),
  'producer-ids': defineRecord('ProducerIdsRecord', { nextProducerId: int64() }),
};

export const NO_LEADER = -1;

/** Stands in a broker-config record for every broker of the cluster. */
export const ALL_BROKERS = -1;

export type RecordKind = keyof typeof METADATA_RECORDS;

export type RecordOf<Kind extends RecordKind> = { readonly kind: Kind } & Readonly<
  MessageOf<(typeof METADATA_RECORDS)[Kind]>
>;

export type MetadataRecord = { [Kind in RecordKind]: RecordOf<Kind> }[RecordKind];

export function overrideList(overrides: ReadonlyMap<string, string>): { name: string; value: string }[] {
  return Array.from(overrides, ([name, value]) => ({ name, value }));
}
