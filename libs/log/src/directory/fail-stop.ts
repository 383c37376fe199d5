const NEVER = new Promise<never>(() => {});

/** Stops a directory for good at the first failure that leaves the disk's state unknown. */
export class FailStop {
  /** Resolves at the first failure. */
  readonly failed: Promise<Error>;
  #report!: (error: Error) => void;
  #hasFailed = false;

  constructor() {
    this.failed = new Promise((resolve) => (this.#report = resolve));
  }

  /** The promise never settles: whoever waits on the disk must not go on, and must not be told "not written" either. */
  fail(error: unknown): Promise<never> {
    this.#hasFailed = true;
    this.#report(error instanceof Error ? error : new Error(String(error)));
    return NEVER;
  }

  /** Runs a sync, and resolves only if neither it nor any other has failed. */
  async guard(sync: () => Promise<unknown>): Promise<void> {
    if (this.#hasFailed) return NEVER;
    try {
      await sync();
    } catch (error) {
      return this.fail(error);
    }
    if (this.#hasFailed) return NEVER;
  }
}
