import { StartupError } from '@millrace/service';

/** Runs the first use of a configured directory, and tells the operator if the system refuses it. */
export function reachDirectory<Result>(path: string, use: () => Result): Result {
  try {
    return use();
  } catch (cause) {
    if (!(cause instanceof Error && 'syscall' in cause)) throw cause;
    throw new StartupError(`Cannot use ${path}: ${cause.message}. Check log.dirs and metadata.log.dir.`, { cause });
  }
}
