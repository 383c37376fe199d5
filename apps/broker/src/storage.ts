import { LockedDirectory, LogDirectory, type Disk, type LogDirectoryOptions } from '@millrace/log';
import { randomUuid } from '@millrace/protocol';
import { StartupError, type Clock, type Logger } from '@millrace/service';
import type { BrokerConfig } from './config/index.ts';
import { Controller } from './controller/controller.ts';
import { LocalMetadataLog, METADATA_TOPIC } from './controller/local-metadata-log.ts';
import type { MetadataImage } from './controller/metadata-image.ts';
import { isRefusal } from './refusal.ts';
import type { Teardown } from './teardown.ts';

export interface Storage {
  readonly controller: Controller;
  readonly directories: readonly LogDirectory[];
  readonly directoryIds: string[];
  /** Resolves when a disk can no longer be trusted. */
  readonly failed: Promise<Error>;
}

export interface Environment {
  readonly disk: Disk;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly random: () => number;
}

const METADATA_OPEN_FILES = 8;

/** Opens the metadata first, because it says which of the logs in the data directories still exist. */
export async function openStorage(
  config: BrokerConfig,
  environment: Environment,
  teardown: Teardown,
): Promise<Storage> {
  const { disk, clock, logger, random } = environment;
  const { nodeId, values } = config;
  const lock = (path: string): LockedDirectory => {
    const locked = lockDirectory(disk, path);
    teardown.add(locked.unlock);
    const owner = locked.identity?.nodeId ?? nodeId;
    if (owner !== nodeId) throw new StartupError(`${path} belongs to node ${owner}, but node.id is ${nodeId}.`);
    return locked;
  };
  const open = async (
    locked: LockedDirectory,
    options: Pick<LogDirectoryOptions, 'topics' | 'journalMaxBytes' | 'maxOpenFiles'>,
  ): Promise<LogDirectory> => {
    const checkpointIntervalMs = values['log.flush.offset.checkpoint.interval.ms'];
    const directory = await LogDirectory.open(locked, { ...options, checkpointIntervalMs, clock, logger, random });
    teardown.add(() => directory.close());
    return directory;
  };

  const lockedData = config.logDirs.map(lock);
  const lockedMetadata = lock(`${config.metadataLogDir}/${METADATA_TOPIC.topic}`);
  if (!lockedMetadata.identity) await lockedMetadata.format({ directoryId: randomUuid(), nodeId });
  const metadataTopics = new Map([[METADATA_TOPIC.topicId, METADATA_TOPIC.topic]]);
  const metadataDirectory = await open(lockedMetadata, {
    topics: metadataTopics,
    journalMaxBytes: 0,
    maxOpenFiles: METADATA_OPEN_FILES,
  });
  const controller = await Controller.open(new LocalMetadataLog(metadataDirectory, clock), logger);
  teardown.add(() => controller.close());

  const { image } = controller;
  requireSameCluster(config, image, lockedData, lockedMetadata.path);
  if (!image.clusterId)
    await orFailure(foundCluster(controller, values['cluster.id'] ?? randomUuid()), metadataDirectory.failed);

  const topics = new Map(Array.from(image.topicsById.values(), ({ id, name }) => [id, name]));
  const maxOpenFiles = Math.ceil(values['log.max.open.files'] / lockedData.length);
  const directories: LogDirectory[] = [];
  for (const locked of lockedData) {
    if (!locked.identity) await locked.format({ directoryId: randomUuid(), nodeId, clusterId: image.clusterId });
    directories.push(await open(locked, { topics, journalMaxBytes: values['log.journal.max.bytes'], maxOpenFiles }));
  }
  return {
    controller,
    directories,
    directoryIds: lockedData.map(({ identity }) => identity!.directoryId),
    failed: Promise.race([metadataDirectory, ...directories].map(({ failed }) => failed)),
  };
}

/** Waits for a change that the start cannot do without. */
export async function orFailure(change: Promise<unknown>, failed: Promise<Error>): Promise<void> {
  const outcome = await Promise.race([change, failed]);
  if (outcome instanceof Error) throw outcome;
  if (isRefusal(outcome)) throw new StartupError(outcome.errorMessage);
}

function lockDirectory(disk: Disk, path: string): LockedDirectory {
  try {
    return new LockedDirectory(disk, path);
  } catch (cause) {
    if (!(cause instanceof Error && 'syscall' in cause)) throw cause;
    throw new StartupError(`Cannot use ${path}: ${cause.message}. Check log.dirs and metadata.log.dir.`, { cause });
  }
}

function foundCluster(controller: Controller, clusterId: string): Promise<unknown> {
  return controller.change(() => ({ records: [{ kind: 'cluster', clusterId }], result: undefined }));
}

/** With the wrong metadata, or with a directory missing, topics would quietly come up empty. */
function requireSameCluster(
  config: BrokerConfig,
  image: MetadataImage,
  data: readonly LockedDirectory[],
  metadataPath: string,
): void {
  const configured = config.values['cluster.id'];
  if (image.clusterId && configured !== null && configured !== image.clusterId) {
    throw new StartupError(`cluster.id is ${configured}, but ${metadataPath} belongs to cluster ${image.clusterId}.`);
  }
  for (const { path, identity } of data) {
    if (!identity || identity.clusterId === image.clusterId) continue;
    const found = image.clusterId ? `belongs to cluster ${image.clusterId}` : 'is empty';
    throw new StartupError(
      `${path} belongs to cluster ${identity.clusterId}, but the metadata in ${metadataPath} ${found}. Check log.dirs and metadata.log.dir.`,
    );
  }

  const present = data.flatMap(({ identity }) => identity?.directoryId ?? []);
  if (new Set(present).size < present.length)
    throw new StartupError('Two directories in log.dirs are copies of one. Remove one.');
  const missing = image.brokers.get(config.nodeId)?.directoryIds.find((id) => !present.includes(id));
  if (missing !== undefined) {
    throw new StartupError(
      `The directory with the id ${missing} held logs of this broker, and is not in log.dirs. ` +
        'Mount it or add it, or see "Damage" in docs/storage.md.',
    );
  }
}
