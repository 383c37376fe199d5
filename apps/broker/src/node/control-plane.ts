import type { LockedDirectory } from '@millrace/log';
import type { Listener } from '../config/index.ts';
import { ControllerClient } from '../controller/controller-client.ts';
import { Controller } from '../controller/controller.ts';
import { MetadataFeed } from '../controller/metadata-feed.ts';
import { Dispatcher } from '../dispatch/dispatcher.ts';
import { CONTROLLER_HANDLERS } from '../handlers/index.ts';
import { Quorum } from '../quorum/index.ts';
import type { NodeServices } from '../services.ts';
import type { StartUp } from './start-up.ts';

/** What every node runs: its place in the quorum, its copy of the metadata, and a controller in waiting. */
export interface ControlPlane {
  readonly services: NodeServices;
  readonly feed: MetadataFeed;
  readonly listeners: readonly Listener[];
}

export async function startControlPlane(startUp: StartUp, data: readonly LockedDirectory[]): Promise<ControlPlane> {
  const { config, environment, teardown } = startUp;
  const { clock, logger, network, randomUuid } = environment;
  const server = await network.listen(config.controllerListeners);
  teardown.add(() => server.close());

  const dataOwner = data.find(({ identity }) => identity);
  const quorum = await Quorum.open({ config, environment, listeners: server.listeners, dataOwner });
  teardown.add(() => quorum.close());
  startUp.failWith(quorum.failed);

  const feed = new MetadataFeed(quorum, logger);
  const controller = new Controller({ config, environment, log: quorum, feed });
  teardown.add(() => controller.close());
  const controllerClient = new ControllerClient({ config, environment, log: quorum, feed });
  teardown.add(() => controllerClient.close());

  const services = { config, clock, logger, randomUuid, quorum, metadata: feed.image, controller, controllerClient };
  const dispatcher = new Dispatcher(CONTROLLER_HANDLERS, services);
  controllerClient.useLocally(dispatcher);
  server.serve(dispatcher);
  quorum.start(feed);
  startUp.addMetrics(() => [...quorum.metrics(), ...controller.metrics()]);
  return { services, feed, listeners: server.listeners };
}
