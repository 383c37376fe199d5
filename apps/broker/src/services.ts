import type { Clock, Logger } from '@millrace/service';
import type { BatchInspector } from './background/batch-inspector.ts';
import type { BrokerConfig } from './config/index.ts';
import type { Controller } from './controller/controller.ts';
import type { MetadataImage } from './controller/metadata-image.ts';
import type { ProducerIds } from './controller/producer-ids.ts';
import type { GroupCoordinator } from './groups/index.ts';
import type { Partitions } from './replication/partitions.ts';

/** What handlers work with. */
export interface Services {
  readonly config: BrokerConfig;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The committed metadata, as this broker has applied it. */
  readonly metadata: MetadataImage;
  readonly controller: Controller;
  readonly partitions: Partitions;
  readonly groups: GroupCoordinator;
  readonly producerIds: ProducerIds;
  readonly inspector: BatchInspector;
}
