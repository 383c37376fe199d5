import { ErrorCode } from '@millrace/protocol';
import {
  type BrokerConfig,
  checkDynamicBrokerConfig,
  checkTopicConfig,
  type ConfigEntry,
  type ConfigLayers,
  describeBrokerConfig,
  describeTopicConfig,
  type Overrides,
} from '../config/index.ts';
import type { Resource } from '../dispatch/permission.ts';
import { refusal, type Refusal } from '../refusal.ts';
import type { MetadataImage, TopicMetadata } from './metadata-image.ts';
import { ALL_BROKERS, type MetadataRecord, overrideList } from './metadata-records.ts';
import { checkTopicName, OFFSETS_TOPIC, unknownTopic } from './topic-names.ts';

export interface ResourceName {
  readonly resourceType: number;
  readonly resourceName: string;
}

/** What has a configuration: a topic, a broker, or the default for all brokers. */
export interface ConfigResource {
  readonly overrides: Overrides;
  /** Kafka refuses a broker's bad setting with another code than a topic's. */
  readonly invalidCode: ErrorCode;
  /** The default for all brokers is described without what it inherits, which differs from broker to broker. */
  readonly isClusterDefault: boolean;
  /** Every key, with the value that is in force. */
  entries(): ConfigEntry[];
  /** Says why it cannot have this whole set of overrides. */
  check(overrides: Overrides): string | undefined;
  recordOf(overrides: Overrides): MetadataRecord;
}

/** The types by their numbers in requests. */
export const ResourceType = { Topic: 2, Broker: 4 } as const;

/** Another broker's entries are right only as far as they are dynamic, since its file is not known here. */
export function findConfigResource(
  image: MetadataImage,
  config: BrokerConfig,
  { resourceType, resourceName }: ResourceName,
): ConfigResource | Refusal {
  if (resourceType === ResourceType.Topic) {
    const topic = image.topicsByName.get(resourceName);
    if (topic) return topicResource(topic, image.configLayers(config, topic));
    return checkTopicName(resourceName) ?? unknownTopic(resourceName);
  }
  if (resourceType !== ResourceType.Broker) {
    const message = `Resource type ${resourceType} is not supported. Only topics (2) and brokers (4) have configs.`;
    return refusal(ErrorCode.InvalidRequest, message);
  }
  const layers = image.configLayers(config);
  if (resourceName === '') return brokerResource(ALL_BROKERS, layers.cluster, { ...layers, broker: new Map() });
  const nodeId = [...image.brokers.keys()].find((id) => String(id) === resourceName);
  if (nodeId === undefined) {
    const message = "Unexpected broker id. Give a registered broker's id, or an empty name for all brokers.";
    return refusal(ErrorCode.InvalidRequest, message);
  }
  const broker = image.brokerOverrides(nodeId);
  return brokerResource(nodeId, broker, { ...layers, broker });
}

/** What the access rule for a configuration is about. */
export function guardedResource({ resourceType, resourceName }: ResourceName): Resource {
  return resourceType === ResourceType.Topic ? { topic: resourceName } : 'cluster';
}

function topicResource(topic: TopicMetadata, layers: ConfigLayers): ConfigResource {
  return {
    overrides: topic.overrides,
    invalidCode: ErrorCode.InvalidConfig,
    isClusterDefault: false,
    entries: () => describeTopicConfig(layers),
    check: (overrides) =>
      checkTopicConfig(overrides, layers) ?? (topic.name === OFFSETS_TOPIC ? checkOffsetsKept(overrides) : undefined),
    recordOf: (overrides) => ({ kind: 'topic-config', topicId: topic.id, overrides: overrideList(overrides) }),
  };
}

/** AlterConfigs drops every key that it does not name, so these are easily lost by accident. */
function checkOffsetsKept(overrides: Overrides): string | undefined {
  if (overrides.get('cleanup.policy') !== 'compact') {
    return `${OFFSETS_TOPIC} must keep cleanup.policy=compact, or retention would delete committed offsets.`;
  }
  if (overrides.get('write.caching') !== 'false') {
    return `${OFFSETS_TOPIC} must keep write.caching=false, or a power cut could lose committed offsets.`;
  }
  return undefined;
}

/** The controller applies these to whole partitions, so one broker's value would mean nothing. */
function checkOwnKeys(overrides: Overrides): string | undefined {
  const key = ['min.insync.replicas', 'unclean.leader.election.enable'].find((name) => overrides.has(name));
  return key && `${key} cannot differ between brokers. Set it for a topic, or as the default for all brokers.`;
}

function brokerResource(nodeId: number, own: Overrides, layers: ConfigLayers): ConfigResource {
  return {
    overrides: own,
    invalidCode: ErrorCode.InvalidRequest,
    isClusterDefault: nodeId === ALL_BROKERS,
    entries: () => describeBrokerConfig(layers),
    check: (overrides) =>
      checkDynamicBrokerConfig(overrides) ?? (nodeId === ALL_BROKERS ? undefined : checkOwnKeys(overrides)),
    recordOf: (overrides) => ({ kind: 'broker-config', nodeId, overrides: overrideList(overrides) }),
  };
}
