import { type Setting, setting } from '@millrace/service';
import { TOPIC_SETTINGS, type TopicKey } from './topic-settings.ts';

/** The broker keys that give each topic key its default. Within one source, the first that is set counts. */
export const SYNONYMS: Readonly<Record<TopicKey, readonly string[]>> = {
  'cleanup.policy': ['log.cleanup.policy'],
  'compression.type': ['compression.type'],
  'retention.ms': ['log.retention.ms', 'log.retention.minutes', 'log.retention.hours'],
  'retention.bytes': ['log.retention.bytes'],
  'segment.bytes': ['log.segment.bytes'],
  'segment.ms': ['log.roll.ms', 'log.roll.hours'],
  'segment.jitter.ms': ['log.roll.jitter.ms', 'log.roll.jitter.hours'],
  'segment.index.bytes': ['log.index.size.max.bytes'],
  'index.interval.bytes': ['log.index.interval.bytes'],
  'max.message.bytes': ['message.max.bytes'],
  'message.timestamp.type': ['log.message.timestamp.type'],
  'message.timestamp.before.max.ms': ['log.message.timestamp.before.max.ms'],
  'message.timestamp.after.max.ms': ['log.message.timestamp.after.max.ms'],
  'delete.retention.ms': ['log.cleaner.delete.retention.ms'],
  'min.cleanable.dirty.ratio': ['log.cleaner.min.cleanable.ratio'],
  'min.compaction.lag.ms': ['log.cleaner.min.compaction.lag.ms'],
  'max.compaction.lag.ms': ['log.cleaner.max.compaction.lag.ms'],
  'file.delete.delay.ms': ['log.segment.delete.delay.ms'],
  'flush.messages': ['log.flush.interval.messages'],
  'flush.ms': ['log.flush.interval.ms', 'log.flush.scheduler.interval.ms'],
  'write.caching': ['log.write.caching'],
  'min.insync.replicas': ['min.insync.replicas'],
  'unclean.leader.election.enable': ['unclean.leader.election.enable'],
  'leader.replication.throttled.replicas': [],
  'follower.replication.throttled.replicas': [],
};

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;

/** The synonyms that count in a coarser unit than their topic key. */
const COARSE_SYNONYMS = new Map([
  ['log.retention.minutes', { unit: 'minutes', unitMs: MINUTE_MS, min: -1 }],
  ['log.retention.hours', { unit: 'hours', unitMs: HOUR_MS, min: -1 }],
  ['log.roll.hours', { unit: 'hours', unitMs: HOUR_MS, min: 1 }],
  ['log.roll.jitter.hours', { unit: 'hours', unitMs: HOUR_MS, min: 0 }],
]);

export const TOPIC_KEYS = Object.keys(SYNONYMS) as TopicKey[];

/** The dynamic broker keys. */
export const SYNONYM_SETTINGS: Readonly<Record<string, Setting>> = Object.fromEntries(
  TOPIC_KEYS.flatMap((key) => SYNONYMS[key].map((name) => [name, declareSynonym(key, name)])),
);

/** Restates a synonym's value in the unit of its topic key. */
export function inTopicUnit(name: string, text: string): string {
  const unitMs = COARSE_SYNONYMS.get(name)?.unitMs;
  return unitMs === undefined ? text : String(Math.max(Number(text) * unitMs, -1));
}

/** As in Kafka, only the last of several synonyms has a default. */
function declareSynonym(key: TopicKey, name: string): Setting {
  const topicSetting: Setting = TOPIC_SETTINGS[key];
  const defaultText = name === SYNONYMS[key].at(-1) ? topicSetting.defaultText : null;
  const coarse = COARSE_SYNONYMS.get(name);
  if (coarse === undefined) {
    return { ...topicSetting, defaultText, dynamic: true, doc: `The default for the topic key \`${key}\`.` };
  }
  return setting.int({
    default: defaultText === null ? null : Number(defaultText) / coarse.unitMs,
    min: coarse.min,
    dynamic: true,
    doc: `The default for the topic key \`${key}\`, in ${coarse.unit}.`,
  });
}
