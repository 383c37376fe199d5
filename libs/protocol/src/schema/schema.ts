import { compileDecoder, type Decoder } from '../codec/compile-decoder.ts';
import { compileEncoder, type Encoder } from '../codec/compile-encoder.ts';
import type { Reader } from '../codec/reader.ts';
import type { Writer } from '../codec/writer.ts';
import type { Fields, StructInput, StructValue } from './field.ts';
import { resolveStruct, type ResolvedStruct } from './resolve.ts';
import { hasVersion, isFlexible, type Versions } from './versions.ts';

/** A structure in all its versions. The code for each version and direction is compiled on first use. */
export class Schema<F extends Fields = Fields> {
  readonly name: string;
  readonly versions: Versions;
  readonly fields: F;
  readonly #decoders: Decoder[] = [];
  readonly #encoders: Encoder[] = [];

  constructor(name: string, versions: Versions, fields: F) {
    this.name = name;
    this.versions = versions;
    this.fields = fields;
  }

  read(reader: Reader, version: number): StructValue<F> {
    if (!hasVersion(this.versions, version)) reader.fail(this.#unknownVersion(version));
    const decode = (this.#decoders[version] ??= this.#compile(compileDecoder, version));
    return decode(reader) as StructValue<F>;
  }

  write(writer: Writer, version: number, value: StructInput<F>): void {
    if (!hasVersion(this.versions, version)) writer.fail(this.#unknownVersion(version));
    const encode = (this.#encoders[version] ??= this.#compile(compileEncoder, version));
    encode(writer, value);
  }

  #compile<Code>(compile: (struct: ResolvedStruct) => Code, version: number): Code {
    return compile(resolveStruct(this.fields, this.name, { version, flexible: isFlexible(this.versions, version) }));
  }

  #unknownVersion(version: number): string {
    return `version ${version} is outside ${this.versions.min} to ${this.versions.max}`;
  }
}
