import type { ResolvedStruct, ResolvedType, TaggedField } from '../schema/resolve.ts';
import { literal, Program } from './program.ts';
import { Writer } from './writer.ts';

export type Encoder = (writer: Writer, value: unknown) => void;

export function compileEncoder(struct: ResolvedStruct): Encoder {
  const program = new Program();
  return program.compile(declareStruct(program, struct), { encodeAlone }) as Encoder;
}

function declareStruct(program: Program, struct: ResolvedStruct): string {
  return program.function('writer, struct', [
    'let value;',
    ...struct.positional.flatMap((field) => [
      `value = struct[${literal(field.name)}];`,
      `if (value === undefined) value = ${literal(field.default)};`,
      write(program, field.type),
    ]),
    ...(struct.flexible ? writeTaggedFields(program, struct) : []),
  ]);
}

function writeTaggedFields(program: Program, { tagged }: ResolvedStruct): string[] {
  if (tagged.length === 0) return ['writer.unsignedVarint(0);'];
  return ['const tags = [];', ...tagged.map((field) => collectTag(program, field)), 'writer.taggedFields(tags);'];
}

/** A tagged field is left out when it holds its default. Comparing the encodings settles that for every type. */
function collectTag(program: Program, field: TaggedField): string {
  const encode = program.function('writer, value', [write(program, field.type)]);
  const defaultValue = program.constant(literal(field.default));
  const defaultBytes = program.constant(`encodeAlone(${encode}, ${defaultValue})`);
  return `value = struct[${literal(field.name)}];
    if (value !== undefined && value !== ${defaultValue}) {
      const bytes = encodeAlone(${encode}, value);
      if (!bytes.equals(${defaultBytes})) tags.push([${field.tag}, bytes]);
    }`;
}

function encodeAlone(encode: Encoder, value: unknown): Buffer {
  const writer = new Writer();
  encode(writer, value);
  return writer.toBuffer();
}

function declareArray(program: Program, element: ResolvedType): string {
  return program.function('writer, elements', [
    `writer.length(elements.length, ${element.flexible});`,
    `for (const value of elements) { ${write(program, element)} }`,
  ]);
}

/** Statements that write the variable `value` to `writer`. */
function write(program: Program, type: ResolvedType): string {
  return `writer.path = ${literal(type.path)};
    if (value === null) { ${writeNull(type)} } else { ${writeValue(program, type)} }`;
}

function writeNull({ kind, nullable, flexible }: ResolvedType): string {
  if (!nullable) return 'writer.fail("null is not allowed in this version");';
  if (kind === 'struct') return 'writer.int8(-1);';
  return kind === 'string' ? `writer.string(null, ${flexible});` : `writer.length(-1, ${flexible});`;
}

function writeValue(program: Program, type: ResolvedType): string {
  switch (type.kind) {
    case 'string':
      return `writer.string(value, ${type.flexible});`;
    case 'bytes':
    case 'records':
      return `writer.bytes(value, ${type.flexible});`;
    case 'array':
      return `${declareArray(program, type.element)}(writer, value);`;
    case 'struct':
      return `${type.nullable ? 'writer.int8(1);' : ''} ${declareStruct(program, type.struct)}(writer, value);`;
    default:
      return `writer.${type.kind}(value);`;
  }
}
