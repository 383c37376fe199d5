import { loadBrokerConfig, type BrokerConfig } from '@millrace/broker/node';
import { silentLogger } from '@millrace/service';
import type { Random } from '@millrace/testing';
import { hostOf } from './world/machine.ts';

/** The cluster and the topics of one run. */
export interface Scenario {
  readonly nodes: readonly BrokerConfig[];
  readonly topics: readonly TopicPlan[];
  /** Whether every committed record, and the metadata, has a second durable copy. */
  readonly bearsLostDisk: boolean;
}

export interface TopicPlan {
  readonly name: TopicName;
  readonly partitionCount: number;
  readonly replicationFactor: number;
  readonly configs: Readonly<Record<string, string>>;
}

/** `trimmed` loses its head to retention and to DeleteRecords, and `scratch` is deleted and created again. */
export type TopicName = 'kept' | 'trimmed' | 'compacted' | 'cached' | 'scratch';

export const OFFSETS_TOPIC = '__consumer_offsets';
export const BROKER_PORT = 9092;
export const DATA_DIRECTORY = '/data';
const CONTROLLER_PORT = 9093;

const [BOTH, BROKER, CONTROLLER] = ['broker,controller', 'broker', 'controller'];
const LAYOUTS = [
  [BOTH, BOTH, BOTH],
  [BOTH, BOTH, BOTH],
  [BOTH, BOTH, BOTH, BROKER],
  [BOTH, BOTH, BOTH, BROKER],
  [BOTH, BOTH, BOTH, BOTH, BOTH],
  [CONTROLLER, CONTROLLER, BOTH, BROKER, BROKER],
  [CONTROLLER, BROKER, BROKER, BROKER],
];

export function chooseScenario(random: Random): Scenario {
  const layout = random.pick(LAYOUTS);
  const voterIds = layout.flatMap((roles, index) => (roles === BROKER ? [] : index + 1));
  const bearsLostDisk = voterIds.length >= 3 && random.chance(0.4);
  const plan = (name: TopicName, partitionCount: number, configs: Record<string, string> = {}): TopicPlan => ({
    name,
    partitionCount,
    replicationFactor: random.pick([3, 3, 3, 2]),
    configs: {
      'min.insync.replicas': bearsLostDisk || random.chance(0.7) ? '2' : '1',
      'segment.bytes': random.pick(['1024', '4096']),
      'index.interval.bytes': '300',
      'file.delete.delay.ms': random.pick(['0', '200']),
      ...configs,
    },
  });
  const topics = [
    plan('kept', 2),
    plan('trimmed', 1, { 'retention.bytes': random.pick(['1000', '5000']) }),
    plan('compacted', 1, { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': '0.1' }),
    ...(bearsLostDisk ? [] : [plan('cached', 1, { 'write.caching': 'true' })]),
    plan('scratch', 1),
  ];
  const shared = {
    ...INTERVALS,
    'controller.quorum.voters': voterIds.map((id) => `${id}@${hostOf(id)}:${CONTROLLER_PORT}`).join(),
    'log.dirs': random.chance(0.2) ? `${DATA_DIRECTORY},/more` : DATA_DIRECTORY,
    'replica.lag.time.max.ms': random.pick(['400', '2000']),
    'replica.fetch.max.bytes': random.pick(['300', '100000']),
    'log.flush.offset.checkpoint.interval.ms': random.pick(['700', '5000']),
    'log.max.open.files': random.pick(['4', '100']),
  };
  const journalBytes = random.pick([32 << 10, 256 << 10]);
  const nodes = layout.map((roles, index) => configOf(index + 1, roles, shared, journalBytes));
  return { nodes, topics, bearsLostDisk };
}

const INTERVALS = {
  'controller.quorum.fetch.timeout.ms': '800',
  'controller.quorum.election.timeout.ms': '150',
  'controller.quorum.request.timeout.ms': '600',
  'broker.heartbeat.interval.ms': '250',
  'broker.session.timeout.ms': '900',
  'leader.imbalance.check.interval.seconds': '3',
  'replica.fetch.wait.max.ms': '250',
  'replica.socket.timeout.ms': '600',
  'log.retention.check.interval.ms': '700',
  'log.cleaner.backoff.ms': '900',
};

function configOf(nodeId: number, roles: string, shared: Record<string, string>, journalBytes: number): BrokerConfig {
  const host = hostOf(nodeId);
  const listeners = [
    ...(roles === CONTROLLER ? [] : [`PLAINTEXT://${host}:${BROKER_PORT}`]),
    ...(roles === BROKER ? [] : [`CONTROLLER://${host}:${CONTROLLER_PORT}`]),
  ];
  const properties = {
    ...shared,
    'node.id': String(nodeId),
    'process.roles': roles,
    listeners: listeners.join(),
    'auto.create.topics.enable': 'false',
    'offsets.topic.num.partitions': '1',
    'offsets.topic.replication.factor': '3',
    'offsets.topic.segment.bytes': '1024',
    'log.cleaner.dedupe.buffer.size': String(1 << 20),
  };
  const config = loadBrokerConfig(properties, silentLogger);
  // Below what an operator may set, so that the journal fills up and wraps around in a short run.
  return { ...config, values: { ...config.values, 'log.journal.max.bytes': journalBytes } };
}
