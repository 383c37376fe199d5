import { Batch } from '@millrace/records';
import type { Clock } from '@millrace/service';
import type { PartitionLog } from '../partition/partition-log.ts';

const ARENA_BYTES = 1 << 20;
/** From this size on, copying a batch costs more than the system call that it might save. */
const WRITE_THROUGH_BYTES = 48 << 10;

/** Gathers the small batches of one event-loop turn, from all connections, so that each log writes once. */
export class Staging {
  readonly #clock: Clock;
  readonly #arena = Buffer.allocUnsafeSlow(ARENA_BYTES);
  #usedBytes = 0;
  #logs: PartitionLog[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add(log: PartitionLog, batch: Batch, staged: Batch[]): void {
    const { size } = batch;
    if (size >= WRITE_THROUGH_BYTES) {
      staged.push(batch);
      return log.flush();
    }

    if (this.#usedBytes === 0) this.#clock.soon(this.flush);
    this.#arena.set(batch.bytes, this.#usedBytes);
    if (staged.push(new Batch(this.#arena, this.#usedBytes)) === 1) this.#logs.push(log);
    this.#usedBytes += size;
    if (this.#usedBytes + WRITE_THROUGH_BYTES > ARENA_BYTES) this.flush();
  }

  readonly flush = (): void => {
    for (const log of this.#logs) log.flush();
    this.#logs = [];
    this.#usedBytes = 0;
  };
}
