import type { FieldLayout, Fields, WireType } from './field.ts';

/** Settles every version gate of a structure, leaving exactly what one version puts on the wire. */
export function resolveStruct(fields: Fields, path: string, dialect: Dialect): ResolvedStruct {
  const resolved = Object.entries(fields).map(([name, { layout }]) => ({
    name,
    default: layout.default,
    tag: layout.tag,
    type: resolveType(layout, `${path}.${name}`, dialect),
    carried: isCarried(layout, dialect),
  }));
  const carried = resolved.filter((field) => field.carried);
  const tagged = carried.filter((field): field is (typeof carried)[number] & TaggedField => field.tag !== undefined);
  if (new Set(tagged.map(({ tag }) => tag)).size < tagged.length) throw new Error(`${path} uses a tag twice`);

  return {
    flexible: dialect.flexible,
    fields: resolved,
    positional: carried.filter(({ tag }) => tag === undefined),
    tagged: tagged.toSorted((left, right) => left.tag - right.tag),
  };
}

interface Dialect {
  readonly version: number;
  readonly flexible: boolean;
}

export interface ResolvedStruct {
  readonly flexible: boolean;
  /** Every declared field, including those that this version lacks. */
  readonly fields: readonly ResolvedField[];
  readonly positional: readonly ResolvedField[];
  readonly tagged: readonly TaggedField[];
}

export interface ResolvedField {
  readonly name: string;
  readonly default: unknown;
  readonly type: ResolvedType;
}

export interface TaggedField extends ResolvedField {
  readonly tag: number;
}

export type ResolvedType = { readonly path: string; readonly nullable: boolean; readonly flexible: boolean } & (
  | { readonly kind: Exclude<WireType['kind'], 'array' | 'struct'> }
  | { readonly kind: 'array'; readonly element: ResolvedType }
  | { readonly kind: 'struct'; readonly struct: ResolvedStruct }
);

const NULLABLE_KINDS: readonly WireType['kind'][] = ['string', 'bytes', 'records', 'array', 'struct'];

function isCarried({ since, until, tag }: FieldLayout, { version, flexible }: Dialect): boolean {
  return version >= since && version <= until && (flexible || tag === undefined);
}

function resolveType({ type, nullableSince }: FieldLayout, path: string, dialect: Dialect): ResolvedType {
  const common = { path, nullable: dialect.version >= nullableSince, flexible: dialect.flexible };
  if (common.nullable && !NULLABLE_KINDS.includes(type.kind)) throw new Error(`${path}: ${type.kind} has no null`);

  switch (type.kind) {
    case 'array':
      return { ...common, kind: 'array', element: resolveType(type.element, path, dialect) };
    case 'struct':
      return { ...common, kind: 'struct', struct: resolveStruct(type.fields, path, dialect) };
    default:
      return { ...common, kind: type.kind };
  }
}
