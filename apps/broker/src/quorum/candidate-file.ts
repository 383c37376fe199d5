import { readWholeFile, replaceFile, type Disk } from '@millrace/log';
import type { ReplicaKey } from '@millrace/raft';
import { StartupError } from '@millrace/service';

const FIRST_LINE = "# Written by Millrace for Kafka's add-controller command, and removed once this node votes.\n";

/** The meta.properties in which `kafka-metadata-quorum add-controller` looks for a node's directory id. */
export class CandidateFile {
  readonly #disk: Disk;
  readonly #path: string;

  /** Refuses a directory in which the file is Kafka's own. */
  constructor(disk: Disk, metadataLogDir: string) {
    this.#disk = disk;
    this.#path = `${metadataLogDir}/meta.properties`;
    if (readWholeFile(disk, this.#path)?.toString().startsWith(FIRST_LINE) === false) {
      throw new StartupError(
        `${metadataLogDir} belongs to Apache Kafka, whose metadata Millrace cannot read. Choose another directory.`,
      );
    }
  }

  write({ id, directoryId }: ReplicaKey, clusterId: string): Promise<void> {
    const text = `${FIRST_LINE}version=1\ncluster.id=${clusterId}\nnode.id=${id}\ndirectory.id=${directoryId}\n`;
    return replaceFile(this.#disk, this.#path, Buffer.from(text));
  }

  async remove(): Promise<void> {
    if (this.#disk.sizeOf(this.#path) !== undefined) await this.#disk.remove(this.#path);
  }
}
