import { ConfigType, type Setting } from '@millrace/service';
import { BROKER_TABLE } from './broker-settings.ts';
import type { ConfigLayers } from './layers.ts';
import { inTopicUnit, SYNONYMS } from './synonyms.ts';
import { TOPIC_TABLE } from './topic-settings.ts';

export function describeTopicConfig(layers: ConfigLayers): ConfigEntry[] {
  return Object.entries<Setting>(TOPIC_TABLE.settings).map(([name, setting]) => {
    const text = layers.topic?.get(name);
    const brokerNames = TOPIC_SYNONYMS.get(name) ?? [];
    const inherited = brokerSynonyms(brokerNames, layers);
    const listed = startingAt(brokerNames[0], inherited);
    if (text !== undefined) {
      const own = { name, value: normalize(setting, text), source: ConfigSource.Topic };
      return entry(name, setting, own.value, [own, ...listed], false);
    }
    const [strongest] = inherited;
    const value = strongest ? inTopicUnit(strongest.name, strongest.value) : setting.defaultText;
    return { ...entry(name, setting, value, listed, false), source: strongest?.source ?? ConfigSource.Default };
  });
}

export function describeBrokerConfig(layers: ConfigLayers): ConfigEntry[] {
  return Object.entries<Setting>(BROKER_TABLE.settings).flatMap(([key, setting]) => {
    if (setting.dynamic) {
      const synonyms = startingAt(key, brokerSynonyms(RELATED_NAMES.get(key) ?? [key], layers));
      return entry(key, setting, synonyms[0]?.value ?? null, synonyms, false);
    }
    const names = [key, ...(setting.aliases ?? [])];
    const synonyms = brokerSynonyms(names, layers);
    return names.map((name) => entry(name, setting, synonyms[0]?.value ?? null, synonyms, true));
  });
}

export interface ConfigEntry {
  readonly name: string;
  readonly value: string | null;
  readonly source: ConfigSource;
  readonly readOnly: boolean;
  readonly type: ConfigType;
  readonly documentation: string;
  /** The values that are set for the key, the strongest first. */
  readonly synonyms: Synonym[];
}

interface Synonym {
  readonly name: string;
  readonly value: string;
  readonly source: ConfigSource;
}

/** The sources by their numbers in DescribeConfigs. */
export const ConfigSource = { Topic: 1, DynamicBroker: 2, DynamicCluster: 3, StaticBroker: 4, Default: 5 } as const;
export type ConfigSource = (typeof ConfigSource)[keyof typeof ConfigSource];

const TOPIC_SYNONYMS = new Map(Object.entries(SYNONYMS));
const RELATED_NAMES = new Map(Object.values(SYNONYMS).flatMap((names) => names.map((name) => [name, names] as const)));

function brokerSynonyms(names: readonly string[], layers: ConfigLayers): Synonym[] {
  const settings: Readonly<Record<string, Setting>> = BROKER_TABLE.settings;
  const from = (source: ConfigSource, textOf: (name: string) => string | null | undefined): Synonym[] =>
    names.flatMap((name) => {
      const text = textOf(name);
      const setting = BROKER_TABLE.find(name);
      return setting && typeof text === 'string' ? { name, value: normalize(setting, text), source } : [];
    });
  return [
    ...from(ConfigSource.DynamicBroker, (name) => layers.broker.get(name)),
    ...from(ConfigSource.DynamicCluster, (name) => layers.cluster.get(name)),
    ...from(ConfigSource.StaticBroker, (name) => layers.static.properties[name]),
    ...from(ConfigSource.Default, (name) => settings[name]?.defaultText),
  ];
}

/** As in Kafka, log.retention.ms does not take the value of log.retention.hours, so a list starts at its own name. */
function startingAt(name: string | undefined, synonyms: Synonym[]): Synonym[] {
  const first = synonyms.findIndex((synonym) => synonym.name === name);
  return first === -1 ? [] : synonyms.slice(first);
}

function entry(
  name: string,
  setting: Setting,
  value: string | null,
  synonyms: Synonym[],
  readOnly: boolean,
): ConfigEntry {
  const source = synonyms[0]?.source ?? ConfigSource.Default;
  return { name, value, source, readOnly, type: setting.type, documentation: setting.doc, synonyms };
}

/** Clients expect `true` for `TRUE`. A long stays as typed, because a number would round it. */
function normalize(setting: Setting, text: string): string {
  const value = setting.parse(text.trim());
  if (Array.isArray(value)) return value.join(',');
  return typeof value === 'boolean' || typeof value === 'string' ? String(value) : text.trim();
}
