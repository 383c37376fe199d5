import type { Clock, Logger } from '@millrace/service';
import type { BatchInspector } from './background/batch-inspector.ts';
import type { BrokerConfig } from './config/index.ts';
import type { ControllerClient } from './controller/controller-client.ts';
import type { Controller } from './controller/controller.ts';
import type { MetadataImage } from './controller/metadata-image.ts';
import type { ProducerIds } from './controller/producer-ids.ts';
import type { GroupCoordinator } from './groups/index.ts';
import type { Quorum } from './quorum/index.ts';
import type { Partitions } from './replication/partitions.ts';
import type { ReplicaSessions } from './replication/replica-sessions.ts';

/** What every node has, whatever its roles, and so what the handlers of the controller listener work with. */
export interface NodeServices {
  readonly config: BrokerConfig;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly randomUuid: () => string;
  readonly quorum: Quorum;
  /** The committed metadata, as this node has applied it. */
  readonly metadata: MetadataImage;
  /** Refuses every change unless this node is the active controller. */
  readonly controller: Controller;
  readonly controllerClient: ControllerClient;
}

/** What the handlers of a broker's listeners work with. */
export interface Services extends NodeServices {
  readonly partitions: Partitions;
  readonly replicaSessions: ReplicaSessions;
  readonly groups: GroupCoordinator;
  readonly producerIds: ProducerIds;
  readonly inspector: BatchInspector;
}
