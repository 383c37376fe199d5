import { StartupError } from '@millrace/service';

/** A read or write failed, and the log is as it was before. */
export class StorageError extends Error {
  override readonly name = 'StorageError';
}

/** Nobody can tell what reached the disk, and a second sync would claim success, so the directory must stop. */
export class SyncError extends Error {
  override readonly name = 'SyncError';

  constructor(cause: unknown) {
    super(`A sync to disk failed: ${messageOf(cause)}`, { cause });
  }
}

/** The log was deleted, closed or truncated while a caller waited on it. */
export class LogClosedError extends Error {
  override readonly name = 'LogClosedError';
}

/** Something that had been synced is missing or unreadable. It is reported, and never repaired by dropping data. */
export class DamagedLogError extends StartupError {
  override readonly name = 'DamagedLogError';

  constructor(path: string, problem: string) {
    super(`${path} is damaged: ${problem}. Restore it from a copy, or see "Damage" in docs/storage.md.`);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function systemErrorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function isOutOfSpace(error: unknown): boolean {
  const code = systemErrorCode(error);
  return code === 'ENOSPC' || code === 'EDQUOT';
}
