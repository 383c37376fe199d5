import type { BrokerConfig } from './broker-config.ts';
import { inTopicUnit, SYNONYMS, TOPIC_KEYS } from './synonyms.ts';
import { TOPIC_SETTINGS, TOPIC_TABLE, type TopicConfig } from './topic-settings.ts';

/** The overrides must have passed `checkTopicConfig` and `checkDynamicBrokerConfig`. */
export function resolveTopicConfig(layers: ConfigLayers): TopicConfig {
  const config: Record<string, unknown> = { ...layers.static.topicDefaults };
  applySynonyms(config, layers.cluster);
  applySynonyms(config, layers.broker);
  for (const [key, text] of layers.topic ?? []) {
    if (Object.hasOwn(TOPIC_SETTINGS, key)) config[key] = TOPIC_TABLE.parse(key, text);
  }
  return config as TopicConfig;
}

/** The sources of a value, from the strongest to the weakest. */
export interface ConfigLayers {
  readonly topic?: Overrides;
  /** Set at run time for this broker. */
  readonly broker: Overrides;
  /** Set at run time for all brokers. */
  readonly cluster: Overrides;
  readonly static: BrokerConfig;
}

export type Overrides = ReadonlyMap<string, string>;

/** What a topic gets from these broker keys alone. */
export function topicDefaultsOf(brokerKeys: Overrides): TopicConfig {
  const config = Object.fromEntries(
    TOPIC_KEYS.map((key) => [key, TOPIC_TABLE.parse(key, TOPIC_SETTINGS[key].defaultText ?? '')]),
  );
  applySynonyms(config, brokerKeys);
  return config as TopicConfig;
}

function applySynonyms(config: Record<string, unknown>, brokerKeys: Overrides): void {
  if (brokerKeys.size === 0) return;
  for (const key of TOPIC_KEYS) {
    for (const name of SYNONYMS[key]) {
      const text = brokerKeys.get(name);
      if (text === undefined) continue;
      config[key] = TOPIC_TABLE.parse(key, inTopicUnit(name, text));
      break;
    }
  }
}
