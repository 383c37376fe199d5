import fc from 'fast-check';
import type { FieldLayout, Fields } from '../schema/field.ts';

/** A value to encode, and what decoding it must give. */
export interface Sample<Value = unknown> {
  input: Value;
  decoded: Value;
}

/** Fills every field, even those that the version lacks: these must come back as their defaults. */
export function samples(fields: Fields, version: number): fc.Arbitrary<Sample<Record<string, unknown>>> {
  const entries = Object.entries(fields).map(([name, { layout }]) => {
    const carried = version >= layout.since && version <= layout.until;
    return fieldSamples(layout, version).map(({ input, decoded }) => ({
      input: [name, input] as const,
      decoded: [name, carried ? decoded : layout.default] as const,
    }));
  });
  return fc.tuple(...entries).map((all) => ({
    input: Object.fromEntries(all.map(({ input }) => input)),
    decoded: Object.fromEntries(all.map(({ decoded }) => decoded)),
  }));
}

function fieldSamples(layout: FieldLayout, version: number): fc.Arbitrary<Sample> {
  const special = version >= layout.nullableSince ? [layout.default, null] : [layout.default];
  return fc.oneof(
    { weight: 3, arbitrary: typeSamples(layout, version) },
    { weight: 1, arbitrary: fc.constantFrom(...special).map(unchanged) },
  );
}

function typeSamples({ type }: FieldLayout, version: number): fc.Arbitrary<Sample> {
  switch (type.kind) {
    case 'struct':
      return samples(type.fields, version);
    case 'array':
      return fc
        .array(typeSamples(type.element, version), { maxLength: 3 })
        .map((all) => ({ input: all.map(({ input }) => input), decoded: all.map(({ decoded }) => decoded) }));
    default:
      return PRIMITIVES[type.kind].map(unchanged);
  }
}

function unchanged(value: unknown): Sample {
  return { input: value, decoded: value };
}

function buffers(minLength: number, maxLength: number): fc.Arbitrary<Buffer> {
  return fc.uint8Array({ minLength, maxLength, size: 'max' }).map((bytes) => Buffer.from(bytes));
}

const PRIMITIVES = {
  boolean: fc.boolean(),
  int8: fc.integer({ min: -0x80, max: 0x7f }),
  int16: fc.integer({ min: -0x8000, max: 0x7fff }),
  uint16: fc.integer({ min: 0, max: 0xffff }),
  int32: fc.integer(),
  int64: fc.maxSafeInteger(),
  bigInt64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  uuid: buffers(16, 16).map((bytes) => bytes.toString('base64url')),
  string: fc.string({ unit: 'binary', maxLength: 40, size: 'max' }),
  bytes: buffers(0, 20),
  records: buffers(0, 200),
};
