import type { Target } from './target.ts';

/** By label, unit included. A figure that could not be taken is undefined. */
export type Figures = Readonly<Record<string, number | undefined>>;

/** Each `run…` function is one round, and leaves nothing behind on the disk. */
export interface Workload {
  readonly name: string;
  readonly run: (target: Target, seconds: number) => Promise<Figures>;
  readonly runPlainCopy?: (seconds: number) => Promise<Figures>;
  /** Has no yardstick, as it starts and stops brokers of its own. */
  readonly isMillraceOnly?: boolean;
  /** Runs once, with no round to warm up. */
  readonly isLong?: boolean;
  readonly missingProgram?: () => string | undefined;
}
