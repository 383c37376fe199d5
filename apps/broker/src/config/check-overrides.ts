import { ConfigType } from '@millrace/service';
import { BROKER_TABLE } from './broker-settings.ts';
import { hasNoEffect, isUnsupported } from './foreign-keys.ts';
import { type ConfigLayers, type Overrides, resolveTopicConfig, topicDefaultsOf } from './layers.ts';
import { TOPIC_TABLE, type TopicConfig } from './topic-settings.ts';

/**
 * Says why a topic cannot have this whole set of overrides. With `layers`, the rules between keys also take in what
 * the topic inherits.
 */
export function checkTopicConfig(overrides: UncheckedOverrides, layers?: ConfigLayers): string | undefined {
  const problem = firstProblem(overrides, (name, text) => TOPIC_TABLE.check(name, text));
  if (problem !== undefined) return problem;

  const inherited = layers ? resolveTopicConfig({ ...layers, topic: undefined }) : BUILT_IN_DEFAULTS;
  const lagMs = (key: 'min.compaction.lag.ms' | 'max.compaction.lag.ms'): number =>
    Number(overrides.get(key) ?? inherited[key]);
  return checkCompactionLag('', lagMs('min.compaction.lag.ms'), lagMs('max.compaction.lag.ms'));
}

/** Says why a broker, or the cluster, cannot have this whole set of overrides. */
export function checkDynamicBrokerConfig(overrides: Overrides): string | undefined {
  return firstProblem(overrides, checkDynamicKey) ?? checkTopicDefaults(topicDefaultsOf(overrides));
}

export function checkTopicDefaults(defaults: TopicConfig): string | undefined {
  // Kafka refuses this too: whoever means "no limit" by it would lose every topic's data.
  if (defaults['retention.ms'] === 0) {
    return 'log.retention.ms, log.retention.minutes and log.retention.hours must be above 0, or -1 for no limit.';
  }
  return checkCompactionLag('log.cleaner.', defaults['min.compaction.lag.ms'], defaults['max.compaction.lag.ms']);
}

/** Whether APPEND and SUBTRACT apply to this topic or broker key. */
export function isListKey(name: string): boolean {
  return (TOPIC_TABLE.find(name) ?? BROKER_TABLE.find(name))?.type === ConfigType.List;
}

/** Text that passes is short enough to be stored with all the other keys. */
export function checkLengths(name: string, text: string | null): string | undefined {
  if (name.length > MAX_TEXT_LENGTH) return `A key is longer than ${MAX_TEXT_LENGTH} characters.`;
  const maxLength = REPLICA_LIST_KEYS.includes(name) ? MAX_REPLICA_LIST_LENGTH : MAX_TEXT_LENGTH;
  if (text === null || text.length <= maxLength) return undefined;
  return `The value of ${name} is longer than ${maxLength} characters.`;
}

/** As a request gives them. */
type UncheckedOverrides = ReadonlyMap<string, string | null>;

const MAX_TEXT_LENGTH = 1024;
/** A reassignment lists every replica that moves. The value must still fit a string of the protocol. */
const MAX_REPLICA_LIST_LENGTH = 31_000;
const REPLICA_LIST_KEYS = ['leader.replication.throttled.replicas', 'follower.replication.throttled.replicas'];

const BUILT_IN_DEFAULTS = topicDefaultsOf(new Map());

function firstProblem(
  overrides: UncheckedOverrides,
  check: (name: string, text: string) => string | undefined,
): string | undefined {
  for (const [name, text] of overrides) {
    const problem = checkLengths(name, text) ?? (text === null ? `The value of ${name} is null.` : check(name, text));
    if (problem !== undefined) return problem;
  }
  return undefined;
}

function checkDynamicKey(name: string, text: string): string | undefined {
  if (hasNoEffect(name) || isUnsupported(name)) return `${name} is a Kafka key that Millrace does not have.`;
  const setting = BROKER_TABLE.find(name);
  if (setting && !setting.dynamic) return `${name} cannot change while the broker runs. Set it at the start.`;
  return BROKER_TABLE.check(name, text);
}

function checkCompactionLag(prefix: string, minMs: number, maxMs: number): string | undefined {
  if (minMs <= maxMs) return undefined;
  return `${prefix}min.compaction.lag.ms (${minMs}) must not exceed ${prefix}max.compaction.lag.ms (${maxMs}).`;
}
