import { randomInt } from 'node:crypto';
import { Maintenance, NodeDisk, type Cleaner, type LogDirectory } from '@millrace/log';
import { randomUuid } from '@millrace/protocol';
import {
  createLogger,
  PortInUseError,
  startAdminServer,
  systemClock,
  type AdminServerOptions,
  type Logger,
  type Properties,
} from '@millrace/service';
import { BackgroundThread } from './background/background-thread.ts';
import { BatchInspector } from './background/batch-inspector.ts';
import { loadBrokerConfig, logLevelOf, type BrokerConfig } from './config/index.ts';
import { ProducerIds } from './controller/producer-ids.ts';
import { registerBroker } from './controller/registration.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import { GroupCoordinator } from './groups/index.ts';
import { HANDLERS } from './handlers/index.ts';
import { SocketServer } from './network/socket-server.ts';
import { Partitions } from './replication/partitions.ts';
import type { Services } from './services.ts';
import { storageMetrics } from './storage-metrics.ts';
import { openStorage, orFailure, type Environment, type Storage } from './storage.ts';
import { Teardown } from './teardown.ts';

export interface RunningBroker {
  readonly listeners: readonly { readonly name: string; readonly host: string; readonly port: number }[];
  readonly adminPort: number | undefined;
  /** Resolves when the broker must stop, such as after a failed sync. */
  readonly failed: Promise<Error>;
  close(): Promise<void>;
}

const RANDOM_STEPS = 2 ** 48 - 1;

/** Starts a broker from Kafka's properties, and resolves when it serves. */
export async function startBroker(properties: Properties, options: { logger?: Logger } = {}): Promise<RunningBroker> {
  const logger = options.logger ?? createLogger({ service: 'broker', level: logLevelOf(properties) });
  const config = loadBrokerConfig(properties, logger);
  const random = (): number => randomInt(RANDOM_STEPS) / RANDOM_STEPS;
  const teardown = new Teardown();
  try {
    return await assemble(config, { disk: new NodeDisk(), clock: systemClock, logger, random }, teardown);
  } catch (error) {
    await teardown.run().catch((cause: unknown) => logger.warn({ error: cause }, 'Could not undo the failed start'));
    throw error;
  }
}

async function assemble(config: BrokerConfig, environment: Environment, teardown: Teardown): Promise<RunningBroker> {
  const { clock, logger } = environment;
  const storage = await openStorage(config, environment, teardown);
  const { controller, directories, failed } = storage;
  const metadata = controller.image;

  const server = new SocketServer(config, clock, logger);
  teardown.add(() => server.close());
  await server.listen();
  await register(config, storage, server);

  const partitions = new Partitions(config, metadata, directories);
  const groups = new GroupCoordinator({ config, clock, logger, metadata, controller, partitions, randomUuid });
  const inspector = new BatchInspector(clock);
  controller.onChange((records) => {
    partitions.apply(records);
    groups.apply(records);
  });
  groups.start();
  teardown.add(() => groups.close());
  teardown.add(() => inspector.close());
  const maintenance = startMaintenance(config, directories, environment, teardown);

  const producerIds = new ProducerIds(controller);
  const services: Services = {
    config,
    clock,
    logger,
    metadata,
    controller,
    partitions,
    groups,
    producerIds,
    inspector,
  };
  const dispatcher = new Dispatcher(HANDLERS, services);
  const adminPort = await startAdmin(config, logger, teardown, {
    health() {
      const fullDirectories = directories.filter(({ isFull }) => isFull).map(({ path }) => path);
      return {
        ok: fullDirectories.length === 0,
        nodeId: config.nodeId,
        clusterId: metadata.clusterId,
        fullDirectories,
      };
    },
    metrics: () => [
      ...dispatcher.metrics(),
      ...server.metrics(),
      ...storageMetrics(directories, maintenance),
      ...groups.metrics(),
    ],
  });

  server.serve(dispatcher);
  // Clients go first, so that nothing else is asked for work while it stops.
  teardown.add(() => server.close());
  logger.info({ nodeId: config.nodeId, clusterId: metadata.clusterId, partitions: metadata.partitionCount }, 'Serving');
  return { listeners: server.listeners, adminPort, failed, close: () => teardown.run() };
}

function register(
  config: BrokerConfig,
  { controller, directoryIds, failed }: Storage,
  { listeners }: SocketServer,
): Promise<void> {
  const endpoints = listeners.map(({ name, advertisedHost, advertisedPort }) => ({
    listenerName: name,
    host: advertisedHost,
    port: advertisedPort,
  }));
  const broker = {
    kind: 'broker',
    nodeId: config.nodeId,
    rack: config.values['broker.rack'],
    endpoints,
    directoryIds,
  } as const;
  return orFailure(
    controller.change((image) => registerBroker(image, broker)),
    failed,
  );
}

function startMaintenance(
  { values }: BrokerConfig,
  directories: readonly LogDirectory[],
  { clock, logger }: Environment,
  teardown: Teardown,
): Maintenance {
  const thread = new BackgroundThread(clock);
  const cleaner: Cleaner = {
    mapKeys: (job) => thread.run('mapKeys', job),
    rewrite: (job) => thread.run('rewrite', job),
    rest: () => thread.rest(),
  };
  const maintenance = new Maintenance(directories, {
    clock,
    logger,
    retentionCheckIntervalMs: values['log.retention.check.interval.ms'],
    producerExpirationMs: values['producer.id.expiration.ms'],
    compaction: values['log.cleaner.enable']
      ? {
          cleaner,
          backoffMs: values['log.cleaner.backoff.ms'],
          maxMemoryBytes: values['log.cleaner.dedupe.buffer.size'],
        }
      : undefined,
  });
  teardown.add(() => Promise.all([maintenance.close(), thread.close()]));
  return maintenance;
}

async function startAdmin(
  config: BrokerConfig,
  logger: Logger,
  teardown: Teardown,
  reports: Pick<AdminServerOptions, 'health' | 'metrics'>,
): Promise<number | undefined> {
  if (!config.adminListener) return undefined;
  const allowedHosts = [
    ...config.values['admin.allowed.hosts'],
    ...config.listeners.map(({ advertisedHost }) => advertisedHost),
  ];
  try {
    const admin = await startAdminServer({ ...config.adminListener, allowedHosts, logger, ...reports });
    teardown.add(() => admin.close());
    return admin.port;
  } catch (error) {
    // A Kafka configuration knows nothing of this port, and must still start beside another broker.
    if (!(error instanceof PortInUseError) || config.properties['admin.listener'] !== undefined) throw error;
    logger.warn({ reason: error.message }, 'Health and metrics are not served');
    return undefined;
  }
}
