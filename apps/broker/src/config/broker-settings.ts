import { ConfigTable, ConfigType, type ConfigValues, LOG_LEVELS, setting } from '@millrace/service';
import { LEADERSHIP_SETTINGS, QUORUM_SETTINGS, REPLICATION_SETTINGS, THROTTLE_SETTINGS } from './cluster-settings.ts';
import { SYNONYM_SETTINGS } from './synonyms.ts';

const MIB = 1024 * 1024;

/** A list that Kafka describes as a string. */
const listInString: typeof setting.list = (options) => ({ ...setting.list(options), type: ConfigType.String });

const IDENTITY = {
  'node.id': setting.int({
    default: 1,
    min: 0,
    aliases: ['broker.id'],
    doc: 'The id of this node, which no other node of the cluster has.',
  }),
  'cluster.id': setting.optionalString({ doc: 'The id of the cluster, made up at the first start unless given.' }),
  'broker.rack': setting.optionalString({
    doc: 'The rack of this broker. The replicas of a partition are spread over racks.',
  }),
  'process.roles': setting.choices({
    default: 'broker,controller',
    choices: ['broker', 'controller'],
    doc: 'Whether this node holds partitions, may vote in the controller quorum, or both.',
  }),
};

const NETWORK = {
  listeners: listInString({
    default: 'PLAINTEXT://127.0.0.1:9092',
    doc: 'Where to listen, as `NAME://host:port`; an empty host means all interfaces, and port 0 any free port.',
  }),
  'advertised.listeners': listInString({
    default: '',
    doc: 'The address that clients are told for each listener, where it differs from the one in `listeners`.',
  }),
  'listener.security.protocol.map': listInString({
    default: 'PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL',
    doc: 'The protocol of each listener as `NAME:PROTOCOL`; every listener in use must be PLAINTEXT.',
  }),
  'inter.broker.listener.name': setting.optionalString({
    doc: 'The listener for traffic between brokers, which is PLAINTEXT or else the first unless given.',
  }),
  'controller.listener.names': listInString({
    default: 'CONTROLLER',
    doc: 'The listeners that belong to the controller. Other nodes use the first.',
  }),
  'socket.request.max.bytes': setting.int({ default: 100 * MIB, min: 1, doc: 'The size of the largest request.' }),
  'queued.max.request.bytes': setting.long({
    default: 128 * MIB,
    min: 1,
    doc: 'The memory for unanswered requests beyond which reading pauses, raised to hold the largest request.',
  }),
  'connections.max.idle.ms': setting.long({
    default: 600_000,
    min: -1,
    doc: 'How long a connection may be idle before it is closed; -1 means for ever.',
  }),
  'socket.listen.backlog.size': setting.int({
    default: 1024,
    min: 1,
    doc: 'How many connections may wait to be accepted on each listener.',
  }),
  'fetch.max.bytes': setting.int({
    default: 55 * MIB,
    min: 1024,
    doc: 'The most record bytes in a fetch response, except that its first batch is always whole.',
  }),
  'message.max.decompressed.bytes': setting.int({
    default: 64 * MIB,
    min: 1,
    doc: 'The largest size to which a produced batch may decompress.',
  }),
};

const TOPICS = {
  'auto.create.topics.enable': setting.boolean({
    default: true,
    doc: 'Whether a client may create a topic by asking for its metadata.',
  }),
  'delete.topic.enable': setting.boolean({ default: true, doc: 'Whether topics may be deleted.' }),
  'num.partitions': setting.int({ default: 1, min: 1, doc: 'The partitions of a topic that asks for no number.' }),
  'default.replication.factor': setting.int({
    default: -1,
    min: -1,
    doc: 'The replicas of a topic that asks for no number; -1 means the number of brokers, up to 3.',
  }),
  'max.partitions': setting.int({ default: 200_000, min: 1, doc: 'The most partitions in the cluster.' }),
};

const GROUPS_AND_PRODUCERS = {
  'offsets.topic.num.partitions': setting.int({
    default: 50,
    min: 1,
    doc: 'The partitions with which `__consumer_offsets` is created.',
  }),
  'offsets.topic.replication.factor': setting.short({
    default: -1,
    min: -1,
    doc: 'The replicas of `__consumer_offsets`; -1 means the number of brokers, up to 3.',
  }),
  'offsets.topic.segment.bytes': setting.int({
    default: 100 * MIB,
    min: 1024,
    doc: 'The segment size of `__consumer_offsets`.',
  }),
  'offsets.commit.timeout.ms': setting.int({
    default: 5000,
    min: 1,
    doc: 'How long a commit, a deletion or a leave waits to be stored before the client is told to try again.',
  }),
  'offsets.retention.minutes': setting.int({
    default: 10_080,
    min: 1,
    doc: 'How long offsets are kept after their group becomes empty or, if no member subscribes to their topic, after their commit.',
  }),
  'offsets.retention.check.interval.ms': setting.long({
    default: 600_000,
    min: 1,
    doc: 'How often offsets are checked against their retention, and how long an empty group without any stays listed.',
  }),
  'offset.metadata.max.bytes': setting.int({
    default: 4096,
    min: 0,
    doc: 'The longest metadata that may be committed with an offset.',
  }),
  'group.min.session.timeout.ms': setting.int({
    default: 6000,
    min: 0,
    doc: 'The shortest session timeout that a group member may ask for.',
  }),
  'group.max.session.timeout.ms': setting.int({
    default: 1_800_000,
    min: 0,
    doc: 'The longest session timeout that a group member may ask for.',
  }),
  'group.initial.rebalance.delay.ms': setting.int({
    default: 3000,
    min: 0,
    doc: 'How long an empty group waits for more members before its first rebalance.',
  }),
  'group.max.size': setting.int({ default: 2 ** 31 - 1, min: 1, doc: 'The most members in a group.' }),
  'producer.id.expiration.ms': setting.int({
    default: 86_400_000,
    min: 1,
    doc: 'How long a partition remembers the sequence numbers of an idle producer.',
  }),
};

const STORAGE = {
  'log.dirs': listInString({
    default: '.millrace/broker',
    aliases: ['log.dir'],
    doc: 'The directories that hold the partitions.',
  }),
  'metadata.log.dir': setting.optionalString({
    doc: 'The directory that holds the metadata log, which is the first of `log.dirs` unless given.',
  }),
  'log.journal.max.bytes': setting.long({
    default: 256 * MIB,
    min: MIB,
    doc: 'The size to which the journal of each data directory may grow.',
  }),
  'log.max.open.files': setting.int({ default: 4096, min: 1, doc: 'How many segment files are kept open.' }),
  'log.flush.offset.checkpoint.interval.ms': setting.int({
    default: 60_000,
    min: 1,
    doc: 'How often segments are synced and the point from which recovery starts is recorded.',
  }),
  'log.retention.check.interval.ms': setting.long({
    default: 300_000,
    min: 1,
    doc: 'How often segments are checked against their retention.',
  }),
  'log.cleaner.enable': setting.boolean({ default: true, doc: 'Whether compacted topics are cleaned.' }),
  'log.cleaner.backoff.ms': setting.long({
    default: 15_000,
    min: 0,
    doc: 'How long the cleaner rests when there is nothing to clean.',
  }),
  'log.cleaner.dedupe.buffer.size': setting.long({
    default: 64 * MIB,
    min: MIB,
    doc: 'The memory, in bytes, in which the cleaner notes the last offset of each key.',
  }),
};

const OPERATION = {
  'admin.listener': setting.string({
    default: '127.0.0.1:9404',
    doc: 'The `host:port` that serves /health and /metrics; empty turns it off.',
  }),
  'admin.allowed.hosts': setting.list({
    default: '',
    doc: 'The names, besides localhost and IP addresses, by which the admin listener may be called.',
  }),
  'log.level': setting.choice({
    default: 'info',
    choices: LOG_LEVELS,
    doc: 'The least severe message that is logged.',
  }),
};

const READ_ONLY_SETTINGS = {
  ...IDENTITY,
  ...NETWORK,
  ...QUORUM_SETTINGS,
  ...LEADERSHIP_SETTINGS,
  ...REPLICATION_SETTINGS,
  ...TOPICS,
  ...GROUPS_AND_PRODUCERS,
  ...STORAGE,
  ...OPERATION,
};

export const BROKER_TABLE = new ConfigTable({ ...SYNONYM_SETTINGS, ...THROTTLE_SETTINGS, ...READ_ONLY_SETTINGS });

/** Leaves out what can change: `resolveTopicConfig` and `resolveThrottleRates` give that. */
export type BrokerValues = ConfigValues<typeof READ_ONLY_SETTINGS>;

export const BROKER_SECTIONS = {
  Identity: IDENTITY,
  Network: NETWORK,
  'Controller quorum': QUORUM_SETTINGS,
  Leadership: LEADERSHIP_SETTINGS,
  Replication: REPLICATION_SETTINGS,
  Topics: TOPICS,
  'Groups and producers': GROUPS_AND_PRODUCERS,
  Storage: STORAGE,
  'Health, metrics and logging': OPERATION,
};
