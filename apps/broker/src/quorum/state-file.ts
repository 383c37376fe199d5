import { DamagedLogError, readWholeFile, replaceFile, type Disk } from '@millrace/log';
import type { Fields, Message, StructInput, StructValue } from '@millrace/protocol';
import { crc32c } from '@millrace/records';

const CHECKSUM_BYTES = 4;

/** A file that holds one message behind its checksum, and is only ever replaced whole. */
export class StateFile<F extends Fields> {
  readonly path: string;
  readonly #disk: Disk;
  readonly #message: Message<F>;

  constructor(disk: Disk, path: string, message: Message<F>) {
    this.path = path;
    this.#disk = disk;
    this.#message = message;
  }

  /** Null when there is no such file. */
  read(): StructValue<F> | null {
    const bytes = readWholeFile(this.#disk, this.path);
    if (!bytes) return null;
    const body = bytes.subarray(CHECKSUM_BYTES);
    if (body.length === 0 || bytes.readUInt32BE() !== crc32c(body)) {
      throw new DamagedLogError(this.path, 'it does not match its checksum');
    }
    return this.#message.decodeVersioned(body).value;
  }

  replace(value: StructInput<F>): Promise<void> {
    const body = this.#message.encodeVersioned(value);
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32BE(crc32c(body));
    return replaceFile(this.#disk, this.path, Buffer.concat([checksum, body]));
  }

  /** Frees the room that a failed `replace` took. */
  discardDraft(): Promise<void> {
    return this.#disk.remove(`${this.path}.new`);
  }
}
