export interface EpochStart {
  readonly epoch: number;
  readonly startOffset: number;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

export const NO_EPOCH = -1;

/** Where each leader's records begin (KIP-101). */
export class LeaderEpochs {
  #starts: EpochStart[];

  constructor(starts: readonly EpochStart[]) {
    this.#starts = [...starts];
  }

  get all(): readonly EpochStart[] {
    return this.#starts;
  }

  get latest(): number {
    return this.#starts.at(-1)?.epoch ?? NO_EPOCH;
  }

  observe(epoch: number, startOffset: number): void {
    if (epoch > this.latest) this.#starts.push({ epoch, startOffset });
  }

  epochAt(offset: number): number {
    return this.#starts.findLast((start) => start.startOffset <= offset)?.epoch ?? NO_EPOCH;
  }

  /** Answers OffsetForLeaderEpoch, given the current epoch, which may have no records yet, and the log's end. */
  endOf(epoch: number, current: EpochEnd): EpochEnd {
    if (epoch < 0 || epoch > current.epoch) return { epoch: NO_EPOCH, endOffset: -1 };
    if (epoch === current.epoch) return current;
    return {
      epoch: this.#starts.findLast((start) => start.epoch <= epoch)?.epoch ?? epoch,
      endOffset: this.#starts.find((start) => start.epoch > epoch)?.startOffset ?? current.endOffset,
    };
  }

  forgetFrom(offset: number): void {
    this.#starts = this.#starts.filter((start) => start.startOffset < offset);
  }

  forgetBefore(offset: number): void {
    const first = this.#starts.findLastIndex((start) => start.startOffset <= offset);
    if (first < 0) return;
    this.#starts = [{ epoch: this.#starts[first]!.epoch, startOffset: offset }, ...this.#starts.slice(first + 1)];
  }
}
