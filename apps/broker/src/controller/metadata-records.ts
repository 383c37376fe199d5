import {
  array,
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
  cluster: defineRecord('ClusterRecord', { clusterId: string() }),
  broker: defineRecord('BrokerRecord', {
    nodeId: int32(),
    rack: string().nullable(),
    endpoints: array({ listenerName: string(), host: string(), port: int32() }),
    directoryIds: array(uuid()),
  }),
  topic: defineRecord('TopicRecord', { topicId: uuid(), name: string() }),
  'topic-removed': defineRecord('TopicRemovedRecord', { topicId: uuid() }),
  partition: defineRecord('PartitionRecord', {
    topicId: uuid(),
    index: int32(),
    replicas: array(int32()),
    isr: array(int32()),
    leaderId: int32(),
    leaderEpoch: int32(),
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
