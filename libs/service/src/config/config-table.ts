import { closest } from 'fastest-levenshtein';
import { ConfigError } from '../errors.ts';
import type { Logger } from '../logger.ts';
import type { Properties } from './gather-properties.ts';
import type { Setting } from './setting.ts';

/** The keys of a service or a resource: the one source of their types, validation and descriptions. */
export class ConfigTable<Settings extends Record<string, Setting>> {
  readonly settings: Settings;
  /** Aliases included. */
  readonly #byName = new Map<string, Setting>();

  constructor(settings: Settings) {
    this.settings = settings;
    for (const [key, setting] of Object.entries(settings)) {
      for (const name of namesOf(key, setting)) this.#byName.set(name, setting);
    }
  }

  /** Looks up a key or an alias. */
  find(name: string): Setting | undefined {
    return this.#byName.get(name);
  }

  /** Gives every key its value. Unknown keys are logged, and one ConfigError lists all invalid values. */
  read(properties: Properties, logger: Logger): ConfigValues<Settings> {
    const problems: string[] = [];
    for (const [name, text] of Object.entries(properties)) {
      const problem = this.check(name, text);
      if (problem === undefined) continue;
      if (this.#byName.has(name)) problems.push(problem);
      else logger.warn({ key: name }, problem);
    }
    if (problems.length > 0) throw new ConfigError(problems.join('\n'));

    const values = Object.entries(this.settings).map(([key, setting]) => {
      const given = namesOf(key, setting).find((name) => properties[name] !== undefined);
      const text = properties[given ?? key] ?? setting.defaultText;
      return [key, text === null ? null : this.parse(key, text)];
    });
    return Object.fromEntries(values) as ConfigValues<Settings>;
  }

  /** Reads one value, or throws a ConfigError. */
  parse(name: string, text: string): unknown {
    const value = this.find(name)?.parse(text.trim());
    if (value === undefined) throw new ConfigError(this.check(name, text));
    return value;
  }

  /** Says what is wrong with a key or its value. An unknown key's value may be a secret, and is never quoted. */
  check(name: string, text: string): string | undefined {
    const setting = this.find(name);
    if (setting === undefined) {
      const shortName = shorten(name);
      return `Unknown key ${shortName}. The nearest known key is ${closest(shortName, [...this.#byName.keys()])}.`;
    }
    if (setting.parse(text.trim()) !== undefined) return undefined;
    return `Invalid value ${JSON.stringify(shorten(text))} for ${name}: it must be ${setting.accepts}.`;
  }
}

export type ConfigValues<Settings> = {
  readonly [Key in keyof Settings]: Settings[Key] extends Setting<infer Value> ? Value : never;
};

const MAX_QUOTED_LENGTH = 120;

function namesOf(key: string, { aliases = [] }: Setting): string[] {
  return [key, ...aliases];
}

function shorten(text: string): string {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
}
