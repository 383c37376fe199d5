import { LockedDirectory, LogDirectory } from '@millrace/log';
import { StartupError } from '@millrace/service';
import type { MetadataImage } from '../controller/metadata-image.ts';
import { reachDirectory } from '../reach-directory.ts';
import type { StartUp } from './start-up.ts';

export function lockDataDirectories({ config, environment, teardown }: StartUp): LockedDirectory[] {
  const directories = config.logDirs.map((path) => {
    const locked = reachDirectory(path, () => new LockedDirectory(environment.disk, path, config.nodeId));
    teardown.add(locked.unlock);
    return locked;
  });
  const ids = directories.flatMap(({ identity }) => identity?.directoryId ?? []);
  if (new Set(ids).size < ids.length)
    throw new StartupError('Two directories in log.dirs are copies of one. Remove one.');
  return directories;
}

/** Gives blank directories their identity, and returns the ids of all. */
export async function formatDataDirectories(
  { config: { nodeId }, environment }: StartUp,
  directories: readonly LockedDirectory[],
  clusterId: string,
  image: MetadataImage,
): Promise<string[]> {
  const knownIds = image.brokers.get(nodeId)?.directoryIds ?? [];
  for (const locked of directories) requireOfCluster(locked, clusterId, knownIds, image);
  // Among other brokers, the controller decides whether a directory can be done without.
  const missing = knownIds.find((id) => !directories.some(({ identity }) => identity?.directoryId === id));
  if (missing && image.brokers.size === 1) {
    throw new StartupError(
      `The directory with the id ${missing} held logs of this broker, and is not in log.dirs. ` +
        'Mount it or add it, or see "Damage" in docs/storage.md.',
    );
  }

  for (const locked of directories) {
    if (!locked.identity) await locked.format({ directoryId: environment.randomUuid(), nodeId, clusterId });
  }
  return directories.map(({ identity }) => identity!.directoryId);
}

function requireOfCluster(
  locked: LockedDirectory,
  clusterId: string,
  knownIds: readonly string[],
  image: MetadataImage,
): void {
  const { path, identity } = locked;
  if (!identity) return;
  if (identity.clusterId !== clusterId) {
    throw new StartupError(
      `${path} belongs to cluster ${identity.clusterId}, but this is cluster ${clusterId}. Check log.dirs.`,
    );
  }
  // With cluster.id configured, controllers that lost their disks found a new cluster under the old id.
  const orphan = knownIds.includes(identity.directoryId) ? undefined : locked.findFolderOutside(image.topicsById);
  if (orphan !== undefined) {
    throw new StartupError(
      `${path} holds ${orphan}, but the cluster's metadata knows neither that topic nor this directory. ` +
        'If the controllers have lost their metadata, restore it. If the topic is not needed, remove its folders.',
    );
  }
}

/** The image must be at least as new as the directories, since it says which of their logs still exist. */
export async function openDataDirectories(
  startUp: StartUp,
  locked: readonly LockedDirectory[],
  image: MetadataImage,
): Promise<LogDirectory[]> {
  const { clock, logger, random } = startUp.environment;
  const { values } = startUp.config;
  const options = {
    topics: new Map(Array.from(image.topicsById.values(), ({ id, name }) => [id, name])),
    journalMaxBytes: values['log.journal.max.bytes'],
    maxOpenFiles: Math.ceil(values['log.max.open.files'] / locked.length),
    checkpointIntervalMs: values['log.flush.offset.checkpoint.interval.ms'],
    clock,
    logger,
    random,
  };
  const directories = [];
  for (const each of locked) {
    const directory = await LogDirectory.open(each, options);
    startUp.teardown.add(() => directory.close());
    startUp.failWith(directory.failed);
    directories.push(directory);
  }
  return directories;
}
