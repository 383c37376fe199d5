/** One key of a configuration table. */
export interface Setting<Value = unknown> extends Declaration {
  readonly type: ConfigType;
  /** Null when the key has no value until one is given. */
  readonly defaultText: string | null;
  /** Completes the sentence "It must be …". */
  readonly accepts: string;
  /** Undefined when the text is not accepted. */
  parse(text: string): Value | undefined;
}

interface Declaration {
  /** One sentence. */
  readonly doc: string;
  /** Other names for the key, which count when its own name is not given. */
  readonly aliases?: readonly string[];
  /** Whether the value can change while the service runs. */
  readonly dynamic?: boolean;
}

/** The types by their numbers in DescribeConfigs. */
export const ConfigType = { Boolean: 1, String: 2, Int: 3, Short: 4, Long: 5, Double: 6, List: 7 } as const;
export type ConfigType = (typeof ConfigType)[keyof typeof ConfigType];

export const LONG_MAX = 2n ** 63n - 1n;

type Options<Default> = Declaration & { readonly default: Default };
type NumberOptions<Default> = Options<Default> & { readonly min: number; readonly max?: number };
type NullIfUnset<Default> = Default extends null ? null : never;
type Syntax<Value> = Pick<Setting<Value>, 'type' | 'accepts' | 'parse'>;

/** Declares keys by type. Where the default is null, the value may be null too. */
export const setting = {
  short: wholeNumber(ConfigType.Short, 2n ** 15n - 1n),
  int: wholeNumber(ConfigType.Int, 2n ** 31n - 1n),
  /** Above 2^53 the value is rounded, which no size or time can notice. Describe a long by its text. */
  long: wholeNumber(ConfigType.Long, LONG_MAX),

  double: (options: NumberOptions<number> & { readonly max: number }): Setting<number> =>
    declare(options, {
      type: ConfigType.Double,
      accepts: `a number from ${options.min} to ${options.max}`,
      parse(text) {
        const value = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
        return value >= options.min && value <= options.max ? value : undefined;
      },
    }),

  boolean: (options: Options<boolean>): Setting<boolean> =>
    declare(options, {
      type: ConfigType.Boolean,
      accepts: 'true or false',
      parse: (text) => [true, false].find((value) => String(value) === text.toLowerCase()),
    }),

  string: (options: Options<string>): Setting<string> =>
    declare(options, { type: ConfigType.String, accepts: 'text', parse: (text) => text }),

  /** Empty counts as not given, which is what a blank environment variable means. */
  optionalString: (options: Declaration): Setting<string | null> =>
    declare({ ...options, default: null }, { type: ConfigType.String, accepts: 'text', parse: (text) => text || null }),

  choice: <const Choice extends string>(
    options: Options<NoInfer<Choice>> & { readonly choices: readonly Choice[] },
  ): Setting<Choice> =>
    declare(options, {
      type: ConfigType.String,
      accepts: `one of ${options.choices.join(', ')}`,
      parse: (text) => findChoice(options.choices, text),
    }),

  list: (options: Options<string>): Setting<readonly string[]> =>
    declare(options, { type: ConfigType.List, accepts: 'a comma-separated list', parse: splitList }),

  choices: <const Choice extends string>(
    options: Options<string> & { readonly choices: readonly Choice[] },
  ): Setting<readonly Choice[]> =>
    declare(options, {
      type: ConfigType.List,
      accepts: `one or more of ${options.choices.join(', ')}`,
      parse(text) {
        const items = splitList(text).map((item) => findChoice(options.choices, item));
        return items.length > 0 && items.every((item) => item !== undefined) ? [...new Set(items)] : undefined;
      },
    }),
};

export function splitList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

function wholeNumber(
  type: ConfigType,
  typeMax: bigint,
): <Default extends number | bigint | null>(options: NumberOptions<Default>) => Setting<number | NullIfUnset<Default>> {
  return (options) => {
    const { min, max = typeMax } = options;
    return declare(options, {
      type,
      accepts: `a whole number from ${min} to ${max}`,
      parse: (text) =>
        /^[+-]?\d{1,32}$/.test(text) && BigInt(text) >= min && BigInt(text) <= max ? Number(BigInt(text)) : undefined,
    });
  };
}

function declare<Value>(
  { doc, aliases, dynamic, default: value }: Options<string | number | bigint | boolean | null>,
  syntax: Syntax<Value>,
): Setting<Value> {
  return { doc, aliases, dynamic, defaultText: value === null ? null : String(value), ...syntax };
}

function findChoice<Choice extends string>(choices: readonly Choice[], text: string): Choice | undefined {
  return choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
}
