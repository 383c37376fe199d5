import { readFileSync } from 'node:fs';
import { parse } from 'dot-properties';
import { ConfigError } from '../errors.ts';

/** Merges a service's sources of configuration: overrides beat the environment, which beats the file. */
export function gatherProperties({ file, environment, overrides = [] }: ConfigSources): Record<string, string> {
  const entries = [
    ...(file === undefined ? [] : readPropertiesFile(file)),
    ...(environment === undefined ? [] : readEnvironment(environment)),
    ...overrides.map(readOverride),
  ];
  return Object.fromEntries(entries.map(([key, value]) => [key.trim(), value.trim()]));
}

export type Properties = Readonly<Record<string, string>>;

export interface ConfigSources {
  readonly file?: string;
  readonly environment?: Environment;
  /** Each is `key=value`. */
  readonly overrides?: readonly string[];
}

interface Environment {
  readonly variables: NodeJS.ProcessEnv;
  /** Such as `KAFKA_`. */
  readonly prefix: string;
}

type Entry = [key: string, value: string];

function readPropertiesFile(path: string): Entry[] {
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path));
  } catch (cause) {
    throw new ConfigError(`Cannot read the properties file ${path}: ${(cause as Error).message}`, { cause });
  }
  if (text.includes('\0')) {
    throw new ConfigError(`The properties file ${path} holds NUL bytes, as UTF-16 does. Save it as UTF-8.`);
  }
  // The parser follows a line continued inside a key or a separator only after LF.
  return Object.entries(parse(text.replaceAll(/\r\n?/g, '\n')) as Properties);
}

/** What the images' launch scripts and the JVM read, after the prefix. */
const IMAGE_VARIABLE = /^(?:HOME|VERSION|DEBUG|(?:.*_)?OPTS|(?:JMX|LOG4J|TOOLS_LOG4J)_.*)$/;
/** What Kubernetes sets for each Service whose name starts like the prefix, such as `kafka` or `kafka-0`. */
const SERVICE_LINK = /(?:^|_)(?:SERVICE_HOST=|SERVICE_PORT[_=]|PORT_\d+_(?:TCP|UDP|SCTP)|PORT=(?:tcp|udp|sctp):)/;
const SEPARATORS: Properties = { _: '.', __: '_', ___: '-' };

function readEnvironment({ variables, prefix }: Environment): Entry[] {
  return Object.entries(variables).flatMap(([variable, value = '']): Entry[] => {
    if (!variable.startsWith(prefix)) return [];
    const name = variable.slice(prefix.length);
    if (IMAGE_VARIABLE.test(name) || SERVICE_LINK.test(`${name}=${value}`)) return [];
    return [[name.toLowerCase().replaceAll(/_{1,3}/g, (run) => SEPARATORS[run] ?? run), value]];
  });
}

function readOverride(override: string, index: number): Entry {
  const separator = override.indexOf('=');
  // The text is not quoted, because it may hold a secret.
  if (separator < 1) throw new ConfigError(`--override takes key=value, and number ${index + 1} is not of that form.`);
  return [override.slice(0, separator), override.slice(separator + 1)];
}
