import { BATCH_HEADER_BYTES } from '@millrace/records';
import { every, type Clock, type Logger } from '@millrace/service';
import { Journal } from '../journal/journal.ts';
import { JournalFiles } from '../journal/journal-files.ts';
import { LogContents } from '../partition/log-contents.ts';
import { PartitionLog, type LogHost } from '../partition/partition-log.ts';
import {
  folderName,
  KEEP_EVERYTHING,
  partitionKey,
  type LogSettings,
  type PartitionId,
} from '../partition/settings.ts';
import { FilePool } from '../segments/file-pool.ts';
import { PartitionFolder } from '../segments/partition-folder.ts';
import { SharedTask } from '../shared-task.ts';
import { Checkpointer } from './checkpointer.ts';
import { DiskSpace } from './disk-space.ts';
import { FailStop } from './fail-stop.ts';
import type { LockedDirectory } from './identity.ts';
import { JOURNAL_FOLDER, recoverDirectory } from './recovery.ts';
import { Staging } from './staging.ts';
import { Trash } from './trash.ts';

export interface LogDirectoryOptions {
  /** The name of each topic that exists, by id. Logs of any other topic are removed. */
  readonly topics: ReadonlyMap<string, string>;
  /** With 0, each durable append syncs its own segment. */
  readonly journalMaxBytes: number;
  readonly maxOpenFiles: number;
  readonly checkpointIntervalMs: number;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Uniform in [0, 1), and not for outsiders to guess. */
  readonly random: () => number;
}

/** Bounds what a start after a crash has to read. */
const MAX_BYTES_BETWEEN_CHECKPOINTS = 2 ** 30;

/** The logs in one data directory, with the journal and the checkpoint that they share. */
export class LogDirectory {
  readonly path: string;
  readonly #locked: LockedDirectory;
  readonly #logger: Logger;
  readonly #logs = new Map<string, PartitionLog>();
  readonly #failStop = new FailStop();
  readonly #pool: FilePool;
  readonly #space: DiskSpace;
  readonly #trash: Trash;
  readonly #staging: Staging;
  readonly #journalFiles: JournalFiles;
  readonly #journal: Journal;
  readonly #checkpointer: Checkpointer;
  readonly #host: LogHost;
  readonly #wantingSync = new Set<PartitionLog>();
  readonly #directSync = new SharedTask(() => this.#syncLogs());
  #isCheckpointing = false;
  #stopTimer: (() => void) | undefined;

  private constructor(locked: LockedDirectory, options: LogDirectoryOptions) {
    const { path, disk } = locked;
    const { clock, random } = options;
    const logger = (this.#logger = options.logger.child({ directory: path }));
    const failStop = this.#failStop;
    const fail = (error: unknown): void => void failStop.fail(error);
    this.path = path;
    this.#locked = locked;
    this.#pool = new FilePool(disk, options.maxOpenFiles);
    this.#staging = new Staging(clock);
    const space = (this.#space = new DiskSpace(path, { disk, clock, logger }));
    const trash = (this.#trash = new Trash({ disk, clock, logger }, space));
    this.#journalFiles = new JournalFiles({
      disk,
      path: `${path}/${JOURNAL_FOLDER}`,
      maxBytes: options.journalMaxBytes,
      fail,
    });
    const journal = (this.#journal = new Journal({
      files: this.#journalFiles,
      generation: 1 + Math.floor(random() * Number.MAX_SAFE_INTEGER),
      guardSync: (sync) => failStop.guard(sync),
      onHalfFull: () => this.#checkpointInBackground(),
    }));
    this.#checkpointer = new Checkpointer({ path, disk, clock, journal, space, trash, failStop });
    this.#host = {
      clock,
      journal,
      random,
      fail,
      stage: (log, batch, staged) => this.#staging.add(log, batch, staged),
      write: (log, size, write) => this.#write(log, size, write),
      sync: (log) => (this.#wantingSync.add(log), this.#directSync.request()),
      markChanged: (log) => this.#checkpointer.markChanged(log),
      checkpoint: (log) => this.checkpoint([log]),
    };
  }

  /** Recovers the directory. When this resolves, all that it holds is on disk. */
  static async open(locked: LockedDirectory, options: LogDirectoryOptions): Promise<LogDirectory> {
    const directory = new LogDirectory(locked, options);
    try {
      const failure = await Promise.race([directory.#recover(options), directory.failed]);
      if (failure) throw failure;
    } catch (error) {
      await directory.#release();
      throw error;
    }
    directory.#stopTimer = every(options.clock, options.checkpointIntervalMs, () =>
      directory.#checkpointInBackground(),
    );
    return directory;
  }

  /** Resolves when a sync has failed. Nothing is acknowledged from then on, and the process should end. */
  get failed(): Promise<Error> {
    return this.#failStop.failed;
  }

  get isFull(): boolean {
    return this.#space.isFull;
  }

  get logs(): Iterable<PartitionLog> {
    return this.#logs.values();
  }

  get logCount(): number {
    return this.#logs.size;
  }

  get counts(): { journalSyncs: number; checkpoints: number } {
    return { journalSyncs: this.#journal.syncCount, checkpoints: this.#checkpointer.count };
  }

  space(): { totalBytes: number; usableBytes: number } {
    return this.#locked.disk.spaceOf(this.path);
  }

  find(id: PartitionId): PartitionLog | undefined {
    return this.#logs.get(partitionKey(id.topicId, id.partition));
  }

  /** Adds the log if it is new. It touches the disk only at its first append. */
  logOf(id: PartitionId, settings: LogSettings): PartitionLog {
    const log = this.find(id);
    if (log) return Object.assign(log, { settings });
    const folder = new PartitionFolder(this.#pool, `${this.path}/${folderName(id)}`, id.topicId, false);
    return this.#add(id, new LogContents(folder), settings);
  }

  /** Either the topic is gone from the metadata, or the log has been restarted at 0: else a crash could bring it back. */
  delete(id: PartitionId): void {
    const log = this.find(id);
    if (!log) return;
    this.#logs.delete(partitionKey(id.topicId, id.partition));
    this.#checkpointer.forget(log);
    log.close();
    try {
      this.#space.write(() => this.#trash.discardLog(log, this.path), true);
    } catch (error) {
      // A new topic of that name would find the old records in its folder.
      void this.#failStop.fail(error);
    }
  }

  /** Records the present state of the logs, which the caller has changed, and of all that were appended to. */
  checkpoint(changed: Iterable<PartitionLog> = []): Promise<void> {
    for (const log of changed) if (!log.isClosed) this.#checkpointer.markChanged(log);
    return this.#checkpointer.request();
  }

  /** Syncs everything, so that the next start has nothing to recover. The caller still holds the lock. */
  async close(): Promise<void> {
    this.#stopTimer?.();
    this.#staging.flush();
    for (const log of this.logs) log.close();
    const finished = Promise.all([this.#checkpointer.finish(), this.#journal.idle, this.#directSync.idle]);
    try {
      await Promise.race([finished, this.failed]);
    } finally {
      await this.#release();
    }
  }

  async #recover({ topics, clock }: LogDirectoryOptions): Promise<undefined> {
    const options = { path: this.path, pool: this.#pool, topics, clock, logger: this.#logger };
    const recovered = await recoverDirectory(options).catch((error: unknown) => {
      if (!this.#space.noteFailure(error)) throw error;
      this.#pool.closeAll();
      return recoverDirectory(options);
    });
    await this.checkpoint(recovered.map(({ id, contents }) => this.#add(id, contents, KEEP_EVERYTHING)));
    await this.#journalFiles.open();
  }

  #add(id: PartitionId, contents: LogContents, settings: LogSettings): PartitionLog {
    const log = new PartitionLog(id, contents, settings, this.#host);
    this.#logs.set(partitionKey(id.topicId, id.partition), log);
    return log;
  }

  #write(log: PartitionLog, size: number, write: () => void): void {
    // The empty batch that skips lost offsets must not keep a full disk from being freed.
    this.#space.write(write, log.settings.mayUseReserve === true || size === BATCH_HEADER_BYTES);
    this.#checkpointer.markChanged(log, size);
    if (this.#checkpointer.newBytes > MAX_BYTES_BETWEEN_CHECKPOINTS) this.#checkpointInBackground();
  }

  async #syncLogs(): Promise<void> {
    const syncs = Array.from(this.#wantingSync, (log) => log.pendingSync());
    this.#wantingSync.clear();
    const paths = new Set(syncs.flatMap((sync) => sync.paths));
    await this.#failStop.guard(() => this.#locked.disk.sync([...paths], this.path));
    for (const sync of syncs) sync.done();
  }

  #checkpointInBackground(): void {
    if (this.#isCheckpointing || !this.#checkpointer.hasChanges) return;
    this.#isCheckpointing = true;
    void this.checkpoint()
      .catch((error: unknown) => this.#logger.warn({ error }, 'A checkpoint failed, and will be tried again'))
      .finally(() => (this.#isCheckpointing = false));
  }

  async #release(): Promise<void> {
    await Promise.all([this.#journalFiles.close(), this.#space.close(), this.#trash.close()]);
    this.#pool.closeAll();
  }
}
