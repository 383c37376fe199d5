import type { Chunk } from '../codec/writer.ts';
import { ErrorCode } from '../error-code.ts';
import { NO_UUID } from '../uuid.ts';
import { Field, type AnyField, type Fields, type StructInput, type StructValue, type WireType } from './field.ts';

/** What Java's Long.MAX_VALUE is as an `int64()`. */
export const MAX_INT64 = 2 ** 63;

export function boolean(): Field<boolean> {
  return field({ kind: 'boolean' }, false);
}

export function int8(): Field<number> {
  return field({ kind: 'int8' }, 0);
}

export function int16(): Field<number> {
  return field({ kind: 'int16' }, 0);
}

export function uint16(): Field<number> {
  return field({ kind: 'uint16' }, 0);
}

export function int32(): Field<number> {
  return field({ kind: 'int32' }, 0);
}

/** For offsets, times and sizes. Past 2^53 it decodes to the nearest double, and encoding saturates. */
export function int64(): Field<number> {
  return field({ kind: 'int64' }, 0);
}

/** For 64-bit values that belong to users, and so must stay exact. */
export function bigInt64(): Field<bigint> {
  return field({ kind: 'bigInt64' }, 0n);
}

/** Sixteen bytes, spelled as Kafka prints them: 22 characters of base64url. */
export function uuid(): Field<string> {
  return field({ kind: 'uuid' }, NO_UUID);
}

/** At most 32,767 bytes of UTF-8. */
export function string(): Field<string> {
  return field({ kind: 'string' }, '');
}

/** Decodes to a copy, which outlives the read buffer. */
export function bytes(): Field<Buffer> {
  return field({ kind: 'bytes' }, Buffer.alloc(0));
}

/** Record batches. Decodes to a view, which is valid only until the read buffer is reused. */
export function records(): Field<Buffer, Chunk> {
  return field({ kind: 'records' }, Buffer.alloc(0));
}

export function array<E extends AnyField>(element: E): Field<E['types']['value'][], readonly E['types']['input'][]>;
export function array<F extends Fields>(fields: F): Field<StructValue<F>[], readonly StructInput<F>[]>;
export function array(element: AnyField | Fields): AnyField {
  const { layout } = element instanceof Field ? element : struct(element as Fields);
  return field({ kind: 'array', element: layout }, []);
}

export function struct<F extends Fields>(fields: F): Field<StructValue<F>, StructInput<F>> {
  const defaults = Object.entries(fields).map(([name, { layout }]) => [name, layout.default]);
  return field({ kind: 'struct', fields }, Object.fromEntries(defaults));
}

export function errorCode(): Field<ErrorCode, ErrorCode, true> {
  return field({ kind: 'int16' }, ErrorCode.None);
}

/** Null unless given, even where Kafka's default is empty: clients then show their own text for the code. */
export function errorMessage(): Field<string | null, string | null, true> {
  return string().nullable().default(null);
}

function field<Value, Input, Optional extends boolean>(type: WireType, zero: unknown): Field<Value, Input, Optional> {
  return new Field({ type, default: zero, since: 0, until: Infinity, nullableSince: Infinity });
}
