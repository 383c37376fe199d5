import type { RequestOf } from '@millrace/protocol';
import type { Clock } from '@millrace/service';
import { AlterIsr } from '../controller/control-messages.ts';
import type { ControllerClient } from '../controller/controller-client.ts';
import type { MetadataImage } from '../controller/metadata-image.ts';

export type IsrProposal = RequestOf<typeof AlterIsr>['partitions'][number];

export interface IsrProposalsOptions {
  readonly brokerId: number;
  readonly brokerEpoch: number;
  readonly clock: Clock;
  readonly metadata: MetadataImage;
  readonly controllerClient: ControllerClient;
}

const TIMEOUT_MS = 5000;
const RETRY_MS = 100;

/**
 * Sends this broker's ISR changes to the controller, many in a request. An answer can be lost, and a request can
 * arrive late, so only the metadata tells the outcome: each is sent again until its partition's epoch has risen.
 */
export class IsrProposals {
  readonly #options: IsrProposalsOptions;
  #open: IsrProposal[] = [];
  #isSending = false;
  #cancelTimer: (() => void) | undefined;
  #isClosed = false;

  constructor(options: IsrProposalsOptions) {
    this.#options = options;
  }

  add(proposal: IsrProposal): void {
    this.#open.push(proposal);
    if (!this.#isSending) this.#sendAfter(0);
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelTimer?.();
  }

  #sendAfter(delayMs: number): void {
    this.#isSending = true;
    if (!this.#isClosed) this.#cancelTimer = this.#options.clock.after(delayMs, () => void this.#send());
  }

  async #send(): Promise<void> {
    const { brokerId, brokerEpoch, controllerClient } = this.#options;
    const partitions = (this.#open = this.#open.filter((proposal) => this.#isUndecided(proposal))).slice();
    this.#isSending = partitions.length > 0;
    if (!this.#isSending) return;
    await controllerClient.call(AlterIsr, { brokerId, brokerEpoch, partitions }, { timeoutMs: TIMEOUT_MS });
    this.#sendAfter(partitions.some((proposal) => this.#isUndecided(proposal)) ? RETRY_MS : 0);
  }

  #isUndecided({ topicId, index, partitionEpoch }: IsrProposal): boolean {
    return this.#options.metadata.topicsById.get(topicId)?.partitions[index]?.partitionEpoch === partitionEpoch;
  }
}
