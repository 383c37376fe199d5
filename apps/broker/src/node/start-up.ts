import type { MetricFamily } from '@millrace/service';
import type { BrokerConfig } from '../config/index.ts';
import type { Environment } from '../environment.ts';
import type { Teardown } from './teardown.ts';

/** What the parts of a node are started with. */
export interface StartUp {
  readonly config: BrokerConfig;
  readonly environment: Environment;
  readonly teardown: Teardown;
  /** Makes the node fail when the promise resolves. */
  failWith(failure: Promise<Error>): void;
  /** Waits for something that may never come, such as a quorum. Rejects when the node fails or the start is given up. */
  waitFor<Result>(what: string, work: Promise<Result>): Promise<Result>;
  addMetrics(source: () => MetricFamily[]): void;
}
