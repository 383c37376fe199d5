import type { Fields, StructInput, StructValue } from './field.ts';
import { Schema } from './schema.ts';
import type { Versions } from './versions.ts';

/** Declares a request and its response once, for all their versions. */
export function defineApi<Request extends Fields, Response extends Fields>(
  definition: ApiDefinition<Request, Response>,
): Api<Request, Response> {
  const { key, name, versions, request, response } = definition;
  return {
    key,
    name,
    versions,
    request: new Schema(`${name}Request`, versions, request),
    response: new Schema(`${name}Response`, versions, response),
  };
}

interface ApiDefinition<Request, Response> {
  readonly key: number;
  readonly name: string;
  readonly versions: Versions;
  readonly request: Request;
  readonly response: Response;
}

export type Api<Request extends Fields = Fields, Response extends Fields = Fields> = ApiDefinition<
  Schema<Request>,
  Schema<Response>
>;

/** A decoded request. Every field is present: those that its version lacks hold their defaults. */
export type RequestOf<A extends Api> = StructValue<A['request']['fields']>;
export type ResponseOf<A extends Api> = StructValue<A['response']['fields']>;

/** A request to encode. Fields with a default, a version gate or a tag may be left out. */
export type RequestInput<A extends Api> = StructInput<A['request']['fields']>;
export type ResponseInput<A extends Api> = StructInput<A['response']['fields']>;
