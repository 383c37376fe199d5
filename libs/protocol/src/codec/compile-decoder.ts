import type { ResolvedStruct, ResolvedType } from '../schema/resolve.ts';
import { literal, Program } from './program.ts';
import type { Reader } from './reader.ts';

export type Decoder = (reader: Reader) => unknown;

export function compileDecoder(struct: ResolvedStruct): Decoder {
  const program = new Program();
  return program.compile(declareStruct(program, struct)) as Decoder;
}

/** One object literal holds every field, so all versions decode to the same shape. */
function declareStruct(program: Program, struct: ResolvedStruct): string {
  const properties = struct.fields.map((field) => {
    const value = struct.positional.includes(field) ? read(program, field.type) : literal(field.default);
    return `${literal(field.name)}: ${value},`;
  });
  return program.function('reader', [
    'let length;',
    `const value = {\n${properties.join('\n')}\n};`,
    struct.flexible ? readTaggedFields(program, struct) : '',
    'return value;',
  ]);
}

function readTaggedFields(program: Program, { tagged }: ResolvedStruct): string {
  if (tagged.length === 0) return 'reader.taggedFields();';

  const readKnown = program.function('reader, tag, value', [
    'let length;',
    ...tagged.map(
      ({ tag, name, type }) => `if (tag === ${tag}) { value[${literal(name)}] = ${read(program, type)}; return true; }`,
    ),
    'return false;',
  ]);
  return `reader.taggedFields(value, ${readKnown});`;
}

function declareArray(program: Program, element: ResolvedType): string {
  return program.function('reader, count', [
    'let length;',
    'const elements = new Array(reader.elementCount(count));',
    `for (let index = 0; index < count; index++) elements[index] = ${read(program, element)};`,
    'return elements;',
  ]);
}

/** An expression that reads one value. It may use the variables `reader` and `length`. */
function read(program: Program, type: ResolvedType): string {
  return `(reader.path = ${literal(type.path)}, ${readValue(program, type)})`;
}

function readValue(program: Program, type: ResolvedType): string {
  switch (type.kind) {
    case 'string':
    case 'bytes':
    case 'records':
      return afterLength(type, `reader.${type.kind}(length)`);
    case 'array':
      return afterLength(type, `${declareArray(program, type.element)}(reader, length)`);
    case 'struct': {
      const readStruct = `${declareStruct(program, type.struct)}(reader)`;
      return type.nullable ? `reader.int8() < 0 ? null : ${readStruct}` : readStruct;
    }
    default:
      return `reader.${type.kind}()`;
  }
}

function afterLength({ kind, flexible, nullable }: ResolvedType, readContent: string): string {
  const fixedLength = kind === 'string' ? 'int16' : 'int32';
  const readLength = `length = reader.${flexible ? 'compactLength' : fixedLength}()`;
  return nullable ? `${readLength}, length < 0 ? null : ${readContent}` : `${readLength}, ${readContent}`;
}
