import { Reader } from '../codec/reader.ts';
import { Writer } from '../codec/writer.ts';
import type { Fields, StructInput, StructValue } from './field.ts';
import { Schema } from './schema.ts';
import type { Versions } from './versions.ts';

/** Declares a versioned structure that stands alone, such as a stored record. Decoding ignores trailing bytes. */
export function defineMessage<F extends Fields>(definition: MessageDefinition<F>): Message<F> {
  return new Message(definition);
}

interface MessageDefinition<F extends Fields> {
  readonly name: string;
  readonly versions: Versions;
  /** Promises that later versions only append fields, so `decodeVersioned` reads them as the newest known one. */
  readonly forwardCompatible?: boolean;
  readonly fields: F;
}

export type MessageOf<M extends Schema> = StructValue<M['fields']>;
export type MessageInput<M extends Schema> = StructInput<M['fields']>;

export class Message<F extends Fields = Fields> extends Schema<F> {
  readonly #forwardCompatible: boolean;

  constructor({ name, versions, fields, forwardCompatible = false }: MessageDefinition<F>) {
    super(name, versions, fields);
    this.#forwardCompatible = forwardCompatible;
  }

  encode(value: StructInput<F>, version: number): Buffer {
    const writer = new Writer().begin(this.name);
    this.write(writer, version, value);
    return writer.toBuffer();
  }

  decode(bytes: Buffer, version: number): StructValue<F> {
    return this.read(new Reader(bytes, this.name), version);
  }

  /** Encodes the value behind its version, an int16. */
  encodeVersioned(value: StructInput<F>, version = this.versions.max): Buffer {
    const writer = new Writer().begin(this.name);
    writer.int16(version);
    this.write(writer, version, value);
    return writer.toBuffer();
  }

  decodeVersioned(bytes: Buffer): { version: number; value: StructValue<F> } {
    const reader = new Reader(bytes, this.name);
    const version = reader.int16();
    const knownVersion = this.#forwardCompatible ? Math.min(version, this.versions.max) : version;
    return { version, value: this.read(reader, knownVersion) };
  }
}
