import { dirname } from 'node:path';
import { StartupError } from '@millrace/service';
import { readWholeFile, replaceFile, type Disk } from '../disk/disk.ts';
import { DamagedLogError } from '../errors.ts';
import { PartitionFolder } from '../segments/partition-folder.ts';

export const FORMAT_VERSION = 1;

const IDENTITY_FILE = 'directory.json';
const KAFKA_IDENTITY_FILE = 'meta.properties';
const LOCK_FILE = '.lock';

export const PARTITION_FOLDER = /^([\w.-]+)-(\d+)$/;

export interface DirectoryIdentity {
  readonly directoryId: string;
  readonly nodeId: number;
  /** Absent in the metadata log's directory, whose records say it. */
  readonly clusterId?: string;
}

/** A data directory that no other process uses. */
export class LockedDirectory {
  readonly disk: Disk;
  readonly path: string;
  readonly unlock: () => void;
  /** Undefined until the directory is formatted. */
  identity: DirectoryIdentity | undefined;
  readonly #changedParents: readonly string[];

  /** Creates the directory if need be. Refuses one that is in use, or holds logs that this release must not touch. */
  constructor(disk: Disk, path: string, nodeId: number) {
    this.disk = disk;
    this.path = path;
    this.#changedParents = disk.makeDirectory(path);
    const unlock = disk.lock(`${path}/${LOCK_FILE}`);
    if (!unlock)
      throw new StartupError(`${path} is in use by another broker. Stop that one, or choose another directory.`);
    this.unlock = unlock;
    try {
      this.identity = this.#readIdentity();
      const owner = this.identity?.nodeId ?? nodeId;
      if (owner !== nodeId) throw new StartupError(`${path} belongs to node ${owner}, but node.id is ${nodeId}.`);
    } catch (error) {
      unlock();
      throw error;
    }
  }

  async format(identity: DirectoryIdentity): Promise<void> {
    const text = `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...identity }, null, 2)}\n`;
    await this.syncParents();
    await replaceFile(this.disk, `${this.path}/${IDENTITY_FILE}`, Buffer.from(text));
    this.identity = identity;
  }

  /** Until then, a power loss may take a new directory, with all that has been synced inside it. */
  syncParents(): Promise<void> {
    return this.disk.sync([...new Set([dirname(this.path), ...this.#changedParents])]);
  }

  /** The name of a partition's folder whose topic is not among these, if there is one. Opening would remove it. */
  findFolderOutside(topicIds: { has(topicId: string): boolean }): string | undefined {
    return this.disk.list(this.path).find((name) => {
      const topicId = PARTITION_FOLDER.test(name)
        ? PartitionFolder.topicIdOf(this.disk, `${this.path}/${name}`)
        : undefined;
      return topicId !== undefined && !topicIds.has(topicId);
    });
  }

  #readIdentity(): DirectoryIdentity | undefined {
    const path = `${this.path}/${IDENTITY_FILE}`;
    const bytes = readWholeFile(this.disk, path);
    if (!bytes) return this.#requireNoLogs();

    const { formatVersion, ...identity } = parseIdentity(path, bytes);
    if (formatVersion !== FORMAT_VERSION) {
      throw new StartupError(
        `${this.path} has format version ${formatVersion}, and this release reads version ${FORMAT_VERSION}. Use a newer release.`,
      );
    }
    return identity;
  }

  #requireNoLogs(): undefined {
    const names = this.disk.list(this.path);
    if (names.includes(KAFKA_IDENTITY_FILE)) {
      throw new StartupError(
        `${this.path} belongs to Apache Kafka, whose metadata Millrace cannot read. Choose another directory.`,
      );
    }
    const folder = names.find((name) => PARTITION_FOLDER.test(name));
    if (folder !== undefined) {
      throw new StartupError(
        `${this.path} holds ${folder}, but no ${IDENTITY_FILE}. Restore that file, or choose an empty directory.`,
      );
    }
    return undefined;
  }
}

function parseIdentity(path: string, bytes: Buffer): DirectoryIdentity & { formatVersion: number } {
  try {
    const identity = JSON.parse(bytes.toString()) as DirectoryIdentity & { formatVersion: number };
    if (typeof identity.formatVersion === 'number' && typeof identity.directoryId === 'string') return identity;
  } catch {
    // Reported below.
  }
  throw new DamagedLogError(path, 'it is not JSON with a formatVersion and a directoryId');
}
