// Kafka's broker keys that Millrace does not have: those that stop the start, and those that only draw a warning.

interface Unsupported {
  /** The value, besides an empty one, that asks for nothing. */
  readonly harmless?: string;
  readonly wayOut: string;
}

const NO_PLUGINS = 'Millrace cannot load Java classes, so the rule would not be enforced. Remove the key.';
const NO_CONNECTION_LIMITS = 'Millrace does not limit connections. Remove the key, and set the limit in a firewall.';
const INT_MAX = '2147483647';

/** Ignoring one of these would weaken security or durability, or split a cluster. */
export const UNSUPPORTED_KEYS: ReadonlyMap<string, Unsupported> = new Map(
  Object.entries({
    'zookeeper.connect': {
      wayOut: 'Millrace keeps its own metadata and would not join that cluster. Set controller.quorum.voters instead.',
    },
    'zookeeper.metadata.migration.enable': {
      harmless: 'false',
      wayOut: 'Millrace cannot import metadata from ZooKeeper. Remove the key, and copy the topics with a client.',
    },
    'security.inter.broker.protocol': {
      harmless: 'PLAINTEXT',
      wayOut: 'Millrace speaks only PLAINTEXT. Remove the key, and keep the broker on a trusted network.',
    },
    'authorizer.class.name': {
      wayOut: 'Millrace has no ACLs, so every client could do everything. Remove the key if that is acceptable.',
    },
    'principal.builder.class': {
      harmless: 'org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder',
      wayOut: NO_PLUGINS,
    },
    'create.topic.policy.class.name': { wayOut: NO_PLUGINS },
    'alter.config.policy.class.name': { wayOut: NO_PLUGINS },
    'client.quota.callback.class': { wayOut: NO_PLUGINS },
    'max.connections': { harmless: INT_MAX, wayOut: NO_CONNECTION_LIMITS },
    'max.connections.per.ip': { harmless: INT_MAX, wayOut: NO_CONNECTION_LIMITS },
    'max.connections.per.ip.overrides': { wayOut: NO_CONNECTION_LIMITS },
    'max.connection.creation.rate': { harmless: INT_MAX, wayOut: NO_CONNECTION_LIMITS },
    'remote.log.storage.system.enable': {
      harmless: 'false',
      wayOut: 'Millrace keeps every segment in log.dirs. Remove the key, and size the disks for the whole retention.',
    },
  }),
);

/** By the reason why they have no effect. A final `*` stands for the rest of a name. */
export const NO_EFFECT_KEYS: Readonly<Record<string, string>> = {
  'There are no thread pools or request queues to size': `
    background.threads num.io.threads num.network.threads num.recovery.threads.per.data.dir log.cleaner.threads
    log.cleaner.io.* group.coordinator.* queued.max.requests fetch.purgatory.* producer.purgatory.*
    delete.records.purgatory.* offsets.load.buffer.size max.incremental.fetch.session.cache.slots
    max.request.partition.size.limit num.replica.*`,
  'The kernel tunes socket buffers':
    'socket.send.buffer.bytes socket.receive.buffer.bytes replica.socket.receive.buffer.bytes',
  'Replication and the controller have no such setting': `
    replica.fetch.min.bytes replica.high.watermark.checkpoint.interval.ms replication.quota.* alter.log.dirs.*
    replica.alter.log.dirs.* leader.imbalance.per.broker.percentage eligible.leader.replicas.enable
    unclean.leader.election.interval.ms controlled.shutdown.max.retries controlled.shutdown.retry.backoff.ms
    broker.id.generation.enable reserved.broker.max.id initial.broker.registration.timeout.ms
    inter.broker.protocol.version control.plane.listener.name controller.quorum.append.linger.ms
    controller.quorum.auto.join.enable controller.quorum.election.backoff.max.ms controller.socket.timeout.ms
    request.timeout.ms socket.connection.setup.* early.start.listeners log.dir.failure.timeout.ms zookeeper.*`,
  'Every listener is PLAINTEXT, and there are no ACLs or quotas': `
    ssl.* sasl.* listener.name.* security.providers super.users allow.everyone.if.no.acl.found delegation.token.*
    password.encoder.* connections.max.reauth.ms connection.failed.authentication.delay.ms quota.window.*
    controller.quota.*`,
  'There are no transactions, share groups or groups of the consumer protocol (KIP-848)': `
    transaction.* transactional.id.expiration.ms share.* group.share.* group.consumer.* group.streams.*`,
  'Committed offsets are stored uncompressed and synced':
    'offsets.commit.required.acks offsets.topic.compression.codec',
  'Storage has one format and one tier, and looks after its metadata log': `
    log.preallocate log.message.format.version log.message.downconversion.enable
    log.message.timestamp.difference.max.ms log.flush.start.offset.checkpoint.interval.ms compression.gzip.level
    compression.lz4.level compression.zstd.level remote.* log.local.retention.* metadata.log.max.*
    metadata.log.segment.* metadata.max.*`,
  'Metrics are served by the admin listener': `
    metric.reporters metrics.* kafka.metrics.* auto.include.jmx.reporter telemetry.max.bytes`,
  "They belong to Confluent's own broker": 'confluent.*',
};

const NO_EFFECT_PATTERNS = Object.values(NO_EFFECT_KEYS).flatMap((patterns) => patterns.trim().split(/\s+/));

export function hasNoEffect(name: string): boolean {
  return NO_EFFECT_PATTERNS.some((pattern) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
  );
}

export function isUnsupported(name: string): boolean {
  return UNSUPPORTED_KEYS.has(name);
}

/** Says why the broker must not start with this key. */
export function checkUnsupported(name: string, text: string): string | undefined {
  const { harmless = '', wayOut } = UNSUPPORTED_KEYS.get(name) ?? {};
  const isHarmless = ['', harmless.toLowerCase()].includes(text.trim().toLowerCase());
  return wayOut === undefined || isHarmless ? undefined : `${name} is not supported. ${wayOut}`;
}
