import { DEFAULT_TUNING } from '@millrace/raft';
import { type Setting, setting } from '@millrace/service';

const MIB = 1024 * 1024;
const RACK_AWARE_SELECTOR = 'org.apache.kafka.common.replica.RackAwareReplicaSelector';

export const QUORUM_SETTINGS = {
  'controller.quorum.voters': setting.list({
    default: '',
    doc: 'The controllers that found the cluster, as `id@host:port`; the same on every node.',
  }),
  'controller.quorum.bootstrap.servers': setting.list({
    default: '',
    doc: 'Controllers of the cluster to join, as `host:port`.',
  }),
  'controller.quorum.fetch.timeout.ms': setting.int({
    default: DEFAULT_TUNING.fetchTimeoutMs,
    min: 4,
    doc: "How long the quorum's leader may be silent before another is elected.",
  }),
  'controller.quorum.election.timeout.ms': setting.int({
    default: DEFAULT_TUNING.electionTimeoutMs,
    min: 1,
    doc: 'The least time after which an undecided election is tried again.',
  }),
  'controller.quorum.request.timeout.ms': setting.int({
    default: DEFAULT_TUNING.requestTimeoutMs,
    min: 1,
    doc: 'How long a member of the quorum waits for the answer of another.',
  }),
  'controller.quorum.retry.backoff.ms': setting.int({
    default: DEFAULT_TUNING.retryBackoffMs,
    min: 1,
    doc: 'The pause after a failed fetch of metadata.',
  }),
};

export const LEADERSHIP_SETTINGS = {
  'broker.heartbeat.interval.ms': setting.int({
    default: 500,
    min: 1,
    doc: 'How often a broker tells the controller that it is alive.',
  }),
  'broker.session.timeout.ms': setting.int({
    default: 4000,
    min: 1,
    doc: 'How long a broker may be silent before the controller gives its partitions to others.',
  }),
  'controlled.shutdown.enable': setting.boolean({
    default: true,
    doc: 'Whether a broker hands its partitions to others before it stops.',
  }),
  'auto.leader.rebalance.enable': setting.boolean({
    default: true,
    doc: 'Whether partitions go back to their preferred leaders unasked.',
  }),
  'leader.imbalance.check.interval.seconds': setting.long({
    default: 300,
    min: 1,
    doc: 'How often partitions go back to their preferred leaders.',
  }),
};

export const REPLICATION_SETTINGS = {
  'replica.lag.time.max.ms': setting.long({
    default: 30_000,
    min: 1,
    doc: 'How long a follower may be behind before it leaves the in-sync replicas.',
  }),
  'replica.fetch.wait.max.ms': setting.int({
    default: 500,
    min: 0,
    doc: "How long a follower's fetch waits for new records.",
  }),
  'replica.fetch.max.bytes': setting.int({
    default: MIB,
    min: 0,
    doc: "The most bytes of one partition in a follower's fetch, except that the first batch is always whole.",
  }),
  'replica.fetch.response.max.bytes': setting.int({
    default: 10 * MIB,
    min: 0,
    doc: "The most bytes in a follower's fetch, except that the first batch is always whole.",
  }),
  'replica.fetch.backoff.ms': setting.int({ default: 100, min: 0, doc: "The pause after a follower's fetch fails." }),
  'replica.socket.timeout.ms': setting.int({
    default: 10_000,
    min: 1,
    doc: "How long a follower waits for its leader's answer.",
  }),
  'replica.selector.class': {
    ...setting.optionalString({
      doc: "Consumers are always sent to an in-sync follower in their `client.rack`, so only Kafka's `RackAwareReplicaSelector` is accepted.",
    }),
    accepts: `${RACK_AWARE_SELECTOR} or empty, because Millrace cannot load Java classes`,
    parse: (text) => (['', RACK_AWARE_SELECTOR].includes(text) ? text || null : undefined),
  } satisfies Setting<string | null>,
};

export const THROTTLE_SETTINGS = {
  'leader.replication.throttled.rate': setting.long({
    default: null,
    min: 1,
    dynamic: true,
    doc: 'The bytes per second that a broker sends for the replicas in `leader.replication.throttled.replicas`.',
  }),
  'follower.replication.throttled.rate': setting.long({
    default: null,
    min: 1,
    dynamic: true,
    doc: 'The bytes per second that a broker fetches for the replicas in `follower.replication.throttled.replicas`.',
  }),
};
