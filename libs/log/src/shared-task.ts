/** Group commit: one run at a time, and all who ask while it is under way share the next. */
export class SharedTask {
  readonly #task: () => Promise<void>;
  #idle: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(task: () => Promise<void>) {
    this.#task = task;
  }

  /** Settles with a run that starts after this call. */
  request(): Promise<void> {
    if (this.#next) return this.#next;
    this.#next = this.#idle.then(() => {
      this.#next = undefined;
      return this.#task();
    });
    this.#idle = this.#next.catch(() => {});
    return this.#next;
  }

  /** Resolves when every run asked for so far has ended, well or not. */
  get idle(): Promise<void> {
    return this.#idle;
  }
}
