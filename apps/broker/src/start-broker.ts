import { randomInt } from 'node:crypto';
import { NodeDisk } from '@millrace/log';
import { randomUuid } from '@millrace/protocol';
import {
  createLogger,
  PortInUseError,
  startAdminServer,
  systemClock as clock,
  type AdminServer,
  type Logger,
  type Properties,
} from '@millrace/service';
import { BackgroundThread } from './background/background-thread.ts';
import { loadBrokerConfig, logLevelOf, type BrokerConfig } from './config/index.ts';
import { nodeNetwork } from './network/node-network.ts';
import { ClusterNode, type CloseOptions } from './node/cluster-node.ts';

export interface RunningBroker {
  /** For clients, or the controller's on a node that is no broker. */
  readonly listeners: readonly { readonly name: string; readonly host: string; readonly port: number }[];
  readonly adminPort: number | undefined;
  /** Resolves when the node must stop, such as after a failed sync. */
  readonly failed: Promise<Error>;
  close(options?: CloseOptions): Promise<void>;
}

export interface StartOptions {
  readonly logger?: Logger;
  /** Gives up a start that waits for the rest of the cluster. */
  readonly signal?: AbortSignal;
}

const RANDOM_STEPS = 2 ** 48 - 1;

/** Starts a node from Kafka's properties, and resolves when it serves. */
export async function startBroker(properties: Properties, options: StartOptions = {}): Promise<RunningBroker> {
  const logger = options.logger ?? createLogger({ service: 'broker', level: logLevelOf(properties) });
  const config = loadBrokerConfig(properties, logger);
  const node = new ClusterNode(config, {
    disk: new NodeDisk(),
    network: nodeNetwork(config, clock, logger),
    clock,
    logger,
    random: () => randomInt(RANDOM_STEPS) / RANDOM_STEPS,
    randomUuid,
    startThread: () => new BackgroundThread(clock),
  });

  // It comes first, so that a node that waits for its quorum can say so.
  const admin = await startAdmin(config, logger, node);
  const close = (closeOptions?: CloseOptions): Promise<void> => node.close(closeOptions).finally(() => admin?.close());
  try {
    await node.start(options.signal);
  } catch (error) {
    await close().catch((cause: unknown) => logger.warn({ error: cause }, 'Could not undo the failed start'));
    throw error;
  }
  return { listeners: node.listeners, adminPort: admin?.port, failed: node.failed, close };
}

async function startAdmin(config: BrokerConfig, logger: Logger, node: ClusterNode): Promise<AdminServer | undefined> {
  if (!config.adminListener) return undefined;
  const advertisedHosts = config.listeners.map(({ advertisedHost }) => advertisedHost);
  try {
    return await startAdminServer({
      ...config.adminListener,
      allowedHosts: [...config.values['admin.allowed.hosts'], ...advertisedHosts],
      logger,
      health: () => node.health(),
      metrics: () => node.metrics(),
    });
  } catch (error) {
    // A Kafka configuration knows nothing of this port, and must still start beside another broker.
    if (!(error instanceof PortInUseError) || config.properties['admin.listener'] !== undefined) throw error;
    logger.warn({ reason: error.message }, 'Health and metrics are not served');
    return undefined;
  }
}
