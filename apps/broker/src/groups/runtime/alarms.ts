import type { Clock } from '@millrace/service';
import type { AlarmKey } from './state-machine.ts';

/** At most one timer for each key. It is only ever moved forward, so a deadline that recedes costs nothing. */
export class Alarms {
  readonly #clock: Clock;
  readonly #ring: (key: AlarmKey, atMs: number) => void;
  readonly #armed = new Map<AlarmKey, { readonly atMs: number; readonly cancel: () => void }>();

  constructor(clock: Clock, ring: (key: AlarmKey, atMs: number) => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  ringBy(key: AlarmKey, atMs: number): void {
    const armed = this.#armed.get(key);
    if (atMs >= (armed?.atMs ?? Infinity)) return;
    armed?.cancel();
    const cancel = this.#clock.after(Math.max(atMs - this.#clock.monotonicMs(), 0), () => {
      this.#armed.delete(key);
      this.#ring(key, atMs);
    });
    this.#armed.set(key, { atMs, cancel });
  }

  cancelAll(): void {
    for (const { cancel } of this.#armed.values()) cancel();
    this.#armed.clear();
  }
}
