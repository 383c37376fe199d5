import type { Disk } from '@millrace/log';
import type { Clock, Logger } from '@millrace/service';
import type { TaskRunner } from './background/task-runner.ts';
import type { Network } from './network/network.ts';

/** All of the world that a node touches, so that a simulator can run the real code. */
export interface Environment {
  readonly disk: Disk;
  readonly network: Network;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Uniform in [0, 1). */
  readonly random: () => number;
  readonly randomUuid: () => string;
  readonly startThread: () => TaskRunner;
}
