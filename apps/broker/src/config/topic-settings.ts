import {
  ConfigTable,
  ConfigType,
  type ConfigValues,
  LONG_MAX,
  type Setting,
  setting,
  splitList,
} from '@millrace/service';

const DAY_MS = 86_400_000;
const MIB = 1024 * 1024;

export const TOPIC_SETTINGS = {
  'cleanup.policy': setting.choices({
    default: 'delete',
    choices: ['delete', 'compact'],
    doc: 'Whether old segments are deleted, compacted to the last record of each key, or both.',
  }),
  'compression.type': setting.choice({
    default: 'producer',
    choices: ['producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd'],
    doc: 'The codec in which batches are stored; `producer` keeps each as it came.',
  }),
  'retention.ms': setting.long({
    default: 7 * DAY_MS,
    min: -1,
    doc: "The age of a segment's newest record at which the `delete` policy removes it; -1 means never.",
  }),
  'retention.bytes': setting.long({
    default: -1,
    min: -1,
    doc: 'The size of a partition beyond which the `delete` policy removes its oldest segments; -1 means no limit.',
  }),
  'segment.bytes': setting.int({ default: 1024 * MIB, min: 1024, doc: 'The size at which a new segment is begun.' }),
  'segment.ms': setting.long({ default: 7 * DAY_MS, min: 1, doc: 'The age at which a new segment is begun.' }),
  'segment.jitter.ms': setting.long({
    default: 0,
    min: 0,
    doc: 'The most that is taken at random off the age limit of a segment, so that partitions do not roll together.',
  }),
  'segment.index.bytes': setting.int({ default: 10 * MIB, min: 4, doc: "The largest size of a segment's index." }),
  'index.interval.bytes': setting.int({ default: 4096, min: 0, doc: 'The bytes of records between index entries.' }),
  'max.message.bytes': setting.int({
    default: MIB + 12,
    min: 0,
    doc: 'The size of the largest record batch, after compression.',
  }),
  'message.timestamp.type': setting.choice({
    default: 'CreateTime',
    choices: ['CreateTime', 'LogAppendTime'],
    doc: "Whether records keep the producer's timestamp or get the broker's.",
  }),
  'message.timestamp.before.max.ms': setting.long({
    default: LONG_MAX,
    min: 0,
    doc: "How far a producer's timestamp may lie before the broker's time.",
  }),
  'message.timestamp.after.max.ms': setting.long({
    default: LONG_MAX,
    min: 0,
    doc: "How far a producer's timestamp may lie after the broker's time.",
  }),
  'delete.retention.ms': setting.long({
    default: DAY_MS,
    min: 0,
    doc: 'How long a tombstone stays after its first compaction.',
  }),
  'min.cleanable.dirty.ratio': setting.double({
    default: 0.5,
    min: 0,
    max: 1,
    doc: 'The share of a partition that must be uncompacted before it is compacted.',
  }),
  'min.compaction.lag.ms': setting.long({ default: 0, min: 0, doc: 'How long a record is safe from compaction.' }),
  'max.compaction.lag.ms': setting.long({
    default: LONG_MAX,
    min: 1,
    doc: 'The age at which an uncompacted record makes its partition due for compaction.',
  }),
  'file.delete.delay.ms': setting.long({
    default: 60_000,
    min: 0,
    doc: 'How long the files of a removed segment stay on disk.',
  }),
  'flush.messages': setting.long({
    default: LONG_MAX,
    min: 1,
    doc: 'The number of unsynced records at which a partition is synced, whatever `acks` is.',
  }),
  'flush.ms': setting.long({
    default: LONG_MAX,
    min: 0,
    doc: 'How long a record may stay unsynced, whatever `acks` is.',
  }),
  'write.caching': setting.boolean({
    default: false,
    doc: 'Whether the leader answers an `acks=all` write without syncing it. Followers sync all the same.',
  }),
  'min.insync.replicas': setting.int({
    default: 2,
    min: 1,
    doc: 'The fewest in-sync replicas with which an `acks=all` write is accepted; it counts as at most the number of replicas.',
  }),
  'unclean.leader.election.enable': setting.boolean({
    default: false,
    doc: 'Whether a replica that is out of sync may lead when no other can, which loses the records that it lacks.',
  }),
  'leader.replication.throttled.replicas': replicaList('The replicas that are throttled while they lead'),
  'follower.replication.throttled.replicas': replicaList('The replicas that are throttled while they follow'),
};

export type TopicConfig = ConfigValues<typeof TOPIC_SETTINGS>;
export type TopicKey = keyof TopicConfig;

const ONE_FORMAT = 'only record batches of version 2 are stored';
const NO_TIERS = 'there is no remote storage';

/** Kafka's keys that tools send, accepted only with a value that describes what this broker does. */
export const FIXED_TOPIC_SETTINGS = {
  preallocate: fixed(ConfigType.Boolean, 'false', 'segments grow as they are written'),
  'message.format.version': {
    ...fixed(ConfigType.String, '3.0-IV1', ONE_FORMAT),
    accepts: `0.11.0 or later, because ${ONE_FORMAT}`,
    parse: (text: string) => (/^(?:0\.11|[1-9]\.\d+)(?:\.\d+)*(?:-IV\d+)?$/.test(text) ? text : undefined),
  },
  'message.downconversion.enable': fixed(ConfigType.Boolean, 'false', 'batches are never converted to older formats'),
  'message.timestamp.difference.max.ms': fixed(
    ConfigType.Long,
    String(LONG_MAX),
    'message.timestamp.before.max.ms and message.timestamp.after.max.ms replace it',
  ),
  'compression.gzip.level': fixed(ConfigType.Int, '-1', 'gzip runs at its default level'),
  'compression.lz4.level': fixed(ConfigType.Int, '9', 'LZ4 runs in its fast mode, as at this level in Kafka'),
  'compression.zstd.level': fixed(ConfigType.Int, '3', 'zstd runs at its default level'),
  'remote.storage.enable': fixed(ConfigType.Boolean, 'false', NO_TIERS),
  'remote.log.copy.disable': fixed(ConfigType.Boolean, 'false', NO_TIERS),
  'remote.log.delete.on.disable': fixed(ConfigType.Boolean, 'false', NO_TIERS),
  'local.retention.ms': fixed(ConfigType.Long, '-2', NO_TIERS),
  'local.retention.bytes': fixed(ConfigType.Long, '-2', NO_TIERS),
};

export const TOPIC_TABLE = new ConfigTable({ ...TOPIC_SETTINGS, ...FIXED_TOPIC_SETTINGS });

function replicaList(subject: string): Setting<readonly string[]> {
  return {
    ...setting.list({ default: '', doc: `${subject}, as \`partition:broker\` items, or \`*\` for all.` }),
    accepts: 'a list of partition:broker items, or *',
    parse(text) {
      const items = splitList(text);
      return text === '*' || items.every((item) => /^\d{1,10}:\d{1,10}$/.test(item)) ? items : undefined;
    },
  };
}

function fixed(type: ConfigType, only: string, reason: string): Setting {
  return {
    type,
    defaultText: only,
    doc: `Fixed, because ${reason}.`,
    accepts: `${only || 'empty'}, because ${reason}`,
    parse: (text) => (text.toLowerCase() === only ? only : undefined),
  };
}
