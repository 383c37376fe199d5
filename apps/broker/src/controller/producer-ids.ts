import { isRefusal, type Refusal } from '../refusal.ts';
import type { Controller, Decision } from './controller.ts';
import type { MetadataImage } from './metadata-image.ts';

const BLOCK_SIZE = 1000;

/** Hands out producer ids from blocks that the metadata log has set aside, so that none is given twice. */
export class ProducerIds {
  readonly #controller: Controller;
  #next = 0;
  #end = 0;
  #refilling: Promise<Refusal | undefined> | undefined;

  constructor(controller: Controller) {
    this.#controller = controller;
  }

  async next(): Promise<number | Refusal> {
    while (this.#next === this.#end) {
      const failure = await (this.#refilling ??= this.#refill());
      if (failure) return failure;
    }
    return this.#next++;
  }

  async #refill(): Promise<Refusal | undefined> {
    const first = await this.#controller.change(allocateBlock);
    this.#refilling = undefined;
    if (isRefusal(first)) return first;
    [this.#next, this.#end] = [first, first + BLOCK_SIZE];
    return undefined;
  }
}

function allocateBlock({ nextProducerId }: MetadataImage): Decision<number> {
  return { records: [{ kind: 'producer-ids', nextProducerId: nextProducerId + BLOCK_SIZE }], result: nextProducerId };
}
