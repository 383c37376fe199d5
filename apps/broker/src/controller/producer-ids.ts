import { ErrorCode } from '@millrace/protocol';
import { NO_CONTROLLER } from '../dispatch/forward.ts';
import { refusal, type Refusal } from '../refusal.ts';
import { AllocateProducerIds } from './control-messages.ts';
import type { ControllerClient } from './controller-client.ts';

const TIMEOUT_MS = 5000;

/** Hands out producer ids from blocks that the metadata log has set aside, so that none is given twice. */
export class ProducerIds {
  readonly #controllerClient: ControllerClient;
  #next = 0;
  #end = 0;
  #refilling: Promise<Refusal | undefined> | undefined;

  constructor(controllerClient: ControllerClient) {
    this.#controllerClient = controllerClient;
  }

  async next(): Promise<number | Refusal> {
    while (this.#next === this.#end) {
      const failure = await (this.#refilling ??= this.#refill());
      if (failure) return failure;
    }
    return this.#next++;
  }

  async #refill(): Promise<Refusal | undefined> {
    const block = await this.#controllerClient.call(AllocateProducerIds, {}, { timeoutMs: TIMEOUT_MS });
    this.#refilling = undefined;
    if (!block) return NO_CONTROLLER;
    if (block.errorCode !== ErrorCode.None) return refusal(block.errorCode, block.errorMessage ?? '');
    [this.#next, this.#end] = [block.firstId, block.firstId + block.count];
    return undefined;
  }
}
