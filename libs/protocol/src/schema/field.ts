/**
 * One field of a message: its wire type, the versions that carry it and its default. Modifiers return a new field.
 *
 * `Value` is what decoding gives and `Input` what encoding takes; an `Optional` field may be left out of the input.
 */
export class Field<Value = unknown, Input = Value, Optional extends boolean = false> {
  /** Exists for type inference only. */
  declare readonly types: { value: Value; input: Input; optional: Optional };
  readonly layout: FieldLayout;

  constructor(layout: FieldLayout) {
    this.layout = layout;
  }

  nullable(): Field<Value | null, Input | null, Optional> {
    return this.nullableSince(0);
  }

  /** Earlier versions have no way to say null, and encoding one there throws. */
  nullableSince(version: number): Field<Value | null, Input | null, Optional> {
    return new Field({ ...this.layout, nullableSince: version });
  }

  /** The first version that carries the field. Earlier ones skip it on encode, and decode to its default. */
  since(version: number, options?: { default: Value }): Field<Value, Input, true> {
    return new Field({ ...this.layout, since: version, ...options });
  }

  /** The last version that carries the field. */
  until(version: number, options?: { default: Value }): Field<Value, Input, true> {
    return new Field({ ...this.layout, until: version, ...options });
  }

  /** Replaces the type's own default: zero, false or empty. */
  default(value: Value): Field<Value, Input, true> {
    return new Field({ ...this.layout, default: value });
  }

  /** Sent after the other fields, only in flexible versions, and only when it differs from its default (KIP-482). */
  tagged(tag: number): Field<Value, Input, true> {
    return new Field({ ...this.layout, tag });
  }
}

export interface FieldLayout {
  readonly type: WireType;
  readonly default: unknown;
  readonly since: number;
  readonly until: number;
  readonly nullableSince: number;
  readonly tag?: number;
}

export type WireType =
  | { readonly kind: FixedSizeKind | 'string' | 'bytes' | 'records' }
  | { readonly kind: 'array'; readonly element: FieldLayout }
  | { readonly kind: 'struct'; readonly fields: Fields };

type FixedSizeKind = 'boolean' | 'int8' | 'int16' | 'uint16' | 'int32' | 'int64' | 'bigInt64' | 'uuid';

export interface AnyField {
  readonly types: { value: unknown; input: unknown; optional: boolean };
  readonly layout: FieldLayout;
}

/** The fields of a structure, in wire order. */
export type Fields = Readonly<Record<string, AnyField>>;

export type StructValue<F extends Fields> = { -readonly [Name in keyof F]: F[Name]['types']['value'] } & {};

export type StructInput<F extends Fields> = Flatten<
  { readonly [Name in Exclude<keyof F, OptionalNames<F>>]: F[Name]['types']['input'] } & {
    readonly [Name in OptionalNames<F>]?: F[Name]['types']['input'];
  }
>;

type OptionalNames<F extends Fields> = {
  [Name in keyof F]: F[Name]['types']['optional'] extends true ? Name : never;
}[keyof F];

type Flatten<T> = { [Name in keyof T]: T[Name] } & {};
