import type { Clock, Logger } from '@millrace/service';
import { DamagedLogError } from '../errors.ts';
import { replayJournal } from '../journal/replay.ts';
import type { LogContents } from '../partition/log-contents.ts';
import { folderName, partitionKey, type PartitionId } from '../partition/settings.ts';
import { DISCARDED_SUFFIX, isOwnFileName } from '../segments/file-names.ts';
import type { FilePool } from '../segments/file-pool.ts';
import { PartitionFolder } from '../segments/partition-folder.ts';
import { CHECKPOINT_FILE, readCheckpoint, type LogSummary } from './checkpoint-file.ts';
import { PARTITION_FOLDER } from './identity.ts';
import { LogRecovery, type RecoveryContext } from './log-recovery.ts';

export const JOURNAL_FOLDER = 'journal';

export interface RecoveryOptions {
  readonly path: string;
  readonly pool: FilePool;
  /** The name of each topic that exists, by id. What belongs to any other is removed. */
  readonly topics: ReadonlyMap<string, string>;
  readonly clock: Clock;
  readonly logger: Logger;
}

/**
 * Rebuilds a directory's logs from its checkpoint, its journal and the segments' tails. It changes nothing that the
 * checkpoint relies on, so it can be cut short and run again.
 */
export async function recoverDirectory(
  options: RecoveryOptions,
): Promise<{ id: PartitionId; contents: LogContents }[]> {
  const { path, pool, topics, clock, logger } = options;
  const { disk } = pool;
  // A process may have died just after renaming its checkpoint, and we are about to rely on that one.
  await disk.sync([path]);
  const checkpoint = readCheckpoint(disk, path);
  const journalPath = `${path}/${JOURNAL_FOLDER}`;
  const hasJournal = disk.sizeOf(journalPath) !== undefined;
  if (!checkpoint && hasJournal) throw new DamagedLogError(`${path}/${CHECKPOINT_FILE}`, 'it is missing');

  const context: RecoveryContext = {
    logger,
    nowMs: clock.now(),
    wasPowerLost: checkpoint?.journal !== undefined && (disk.bootId === undefined || disk.bootId !== checkpoint.bootId),
    isRebuild: !checkpoint,
  };
  const recoveries = new Map<string, LogRecovery>();
  const begin = (id: PartitionId, exists: boolean, summary?: LogSummary): LogRecovery => {
    const folder = new PartitionFolder(pool, `${path}/${folderName(id)}`, id.topicId, exists);
    const recovery = new LogRecovery(id, folder, summary, context);
    recoveries.set(partitionKey(id.topicId, id.partition), recovery);
    return recovery;
  };

  const unclaimed = new Set(disk.list(path));
  for (const summary of checkpoint?.logs ?? []) {
    const { topicId, topic, partition } = summary;
    if (!topics.has(topicId)) continue;
    const exists = unclaimed.delete(folderName(summary));
    // A replica that has moved away is emptied before its folder goes.
    if (!exists && summary.segments.some(({ size }) => size > 0))
      throw new DamagedLogError(`${path}/${folderName(summary)}`, 'it is missing');
    begin({ topicId, topic, partition }, exists, summary);
  }
  for (const id of await sortOutFolders(options, unclaimed)) begin(id, true);
  for (const recovery of recoveries.values()) await recovery.restoreFiles();

  if (checkpoint?.journal && hasJournal) {
    for (const entry of replayJournal(disk, journalPath, checkpoint.journal)) {
      const { topicId, partition } = entry;
      const topic = topics.get(topicId);
      if (topic === undefined) continue;
      (recoveries.get(partitionKey(topicId, partition)) ?? begin({ topicId, topic, partition }, false)).replay(entry);
    }
  }

  const logs = [];
  for (const recovery of recoveries.values()) logs.push({ id: recovery.id, contents: await recovery.finish() });
  return logs;
}

/**
 * Returns the partitions that were created since the checkpoint, and removes the folders of deleted topics. A folder
 * whose topic id never reached the disk goes too: whatever was durable in it is in the journal.
 */
async function sortOutFolders(options: RecoveryOptions, names: Iterable<string>): Promise<PartitionId[]> {
  const { path, topics, logger } = options;
  const { disk } = options.pool;
  const topicIds = new Map(Array.from(topics, ([topicId, topic]) => [topic, topicId]));
  const created: PartitionId[] = [];
  for (const name of names) {
    const folder = `${path}/${name}`;
    const [, topic, partition] = PARTITION_FOLDER.exec(name) ?? [];
    const topicId = topic === undefined ? undefined : topicIds.get(topic);
    if (topic !== undefined && topicId !== undefined && PartitionFolder.topicIdOf(disk, folder) === topicId) {
      created.push({ topicId, topic, partition: Number(partition) });
    } else if (name.endsWith(DISCARDED_SUFFIX)) {
      await disk.remove(folder);
    } else if (topic !== undefined && holdsOnlyLogFiles(options, folder)) {
      logger.info({ path: folder }, 'Removing a partition that belongs to no topic');
      await disk.remove(folder);
    }
  }
  return created;
}

function holdsOnlyLogFiles({ pool }: RecoveryOptions, path: string): boolean {
  try {
    return pool.disk.list(path).every(isOwnFileName);
  } catch {
    return false;
  }
}
