import * as messages from '../messages/index.ts';
import type { Api } from '../schema/define-api.ts';
import { Schema } from '../schema/schema.ts';
import type { Versions } from '../schema/versions.ts';

const definitions: (Api | Schema)[] = Object.values(messages);

export const APIS = definitions.filter((definition) => 'key' in definition);

/** Every request, response and stand-alone message that the library declares. */
export const SCHEMAS = definitions.flatMap((definition) =>
  definition instanceof Schema ? [definition] : [definition.request, definition.response],
);

export function eachVersion({ min, max }: Versions): number[] {
  return Array.from({ length: max - min + 1 }, (_, index) => min + index);
}
