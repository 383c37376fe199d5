import { Maintenance, type Cleaner, type LockedDirectory, type LogDirectory } from '@millrace/log';
import type { Health } from '@millrace/service';
import { BatchInspector } from '../background/batch-inspector.ts';
import type { Listener } from '../config/index.ts';
import { BrokerSession } from '../controller/broker-session.ts';
import { ProducerIds } from '../controller/producer-ids.ts';
import { Dispatcher } from '../dispatch/dispatcher.ts';
import { GroupCoordinator } from '../groups/index.ts';
import { HANDLERS } from '../handlers/index.ts';
import { Partitions } from '../replication/partitions.ts';
import { ReplicaSessions } from '../replication/replica-sessions.ts';
import type { Services } from '../services.ts';
import type { ControlPlane } from './control-plane.ts';
import { formatDataDirectories, openDataDirectories } from './data-directories.ts';
import type { StartUp } from './start-up.ts';
import { storageMetrics } from './storage-metrics.ts';

export interface BrokerRole {
  readonly listeners: readonly Listener[];
  readonly services: Services;
  health(): Health;
  /** Resolves when other brokers lead this one's partitions, or when that has taken too long. */
  handOver(): Promise<void>;
}

/** Registers fenced, catches up with the metadata, recovers the logs, and only then asks to be given partitions. */
export async function startBrokerRole(
  startUp: StartUp,
  { services: node, feed }: ControlPlane,
  locked: readonly LockedDirectory[],
): Promise<BrokerRole> {
  const { config, environment, teardown } = startUp;
  const { metadata, quorum, controllerClient, clock } = node;
  const server = await environment.network.listen(config.listeners);
  teardown.add(() => server.close());

  const clusterId = await startUp.waitFor('a majority of the controller quorum', quorum.whenJoined());
  const directoryIds = await formatDataDirectories(startUp, locked, clusterId, metadata);
  const session = new BrokerSession({ config, environment, controllerClient, feed });
  teardown.add(() => session.close());
  startUp.failWith(session.failed);
  const brokerEpoch = await startUp.waitFor(
    'the controller to register this broker',
    session.register({ listeners: server.listeners, directoryIds }),
  );
  const directories = await openDataDirectories(startUp, locked, metadata);

  const partitions = new Partitions({ config, environment, metadata, controllerClient, directories, brokerEpoch });
  const replicaSessions = new ReplicaSessions({ ...node, partitions });
  const groups = new GroupCoordinator({ ...node, partitions });
  const inspector = new BatchInspector(clock, environment.startThread());
  const stopFollowing = feed.onChange((records) => {
    partitions.apply(records);
    replicaSessions.refresh();
    groups.apply(records);
  });
  groups.start();
  const maintenance = startMaintenance(startUp, directories);
  teardown.add(async () => {
    stopFollowing();
    // Clients go first, so that nothing is asked for work while it stops.
    await server.close();
    groups.close();
    replicaSessions.close();
    partitions.close();
    await inspector.close();
  });

  const services = {
    ...node,
    partitions,
    replicaSessions,
    groups,
    inspector,
    producerIds: new ProducerIds(controllerClient),
  };
  const dispatcher = new Dispatcher(HANDLERS, services);
  startUp.addMetrics(() => [dispatcher, server, partitions, groups].flatMap((source) => source.metrics()));
  startUp.addMetrics(() => storageMetrics(directories, maintenance));
  await startUp.waitFor('the controller to unfence this broker', session.serve(partitions.withLostWrites()));
  server.serve(dispatcher);

  return {
    listeners: server.listeners,
    services,
    handOver: () => session.leave(),
    health() {
      const fullDirectories = directories.filter(({ isFull }) => isFull).map(({ path }) => path);
      const isFenced = metadata.brokers.get(config.nodeId)?.isFenced ?? true;
      return { ok: fullDirectories.length === 0 && !isFenced, isFenced, fullDirectories };
    },
  };
}

function startMaintenance(
  { config, environment, teardown }: StartUp,
  directories: readonly LogDirectory[],
): Maintenance {
  const { values } = config;
  const thread = environment.startThread();
  const cleaner: Cleaner = {
    mapKeys: (job) => thread.run('mapKeys', job),
    rewrite: (job) => thread.run('rewrite', job),
    rest: () => thread.rest(),
  };
  const compaction = {
    cleaner,
    backoffMs: values['log.cleaner.backoff.ms'],
    maxMemoryBytes: values['log.cleaner.dedupe.buffer.size'],
  };
  const maintenance = new Maintenance(directories, {
    clock: environment.clock,
    logger: environment.logger,
    retentionCheckIntervalMs: values['log.retention.check.interval.ms'],
    producerExpirationMs: values['producer.id.expiration.ms'],
    compaction: values['log.cleaner.enable'] ? compaction : undefined,
  });
  teardown.add(() => Promise.all([maintenance.close(), thread.close()]));
  return maintenance;
}
