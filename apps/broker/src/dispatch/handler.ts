import type { Api, RequestOf, ResponseInput } from '@millrace/protocol';
import type { Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';
import type { Permission } from './permission.ts';

/** Ties an API to the code that answers it. Decoding, encoding, order and metrics are the dispatcher's. */
export function handle<A extends Api, S = Services>(api: A, definition: HandlerDefinition<A, S>): Handler<A, S> {
  return { api, ...definition };
}

export function advertisedVersions({ api, maxVersion }: Handler<Api, never>): {
  minVersion: number;
  maxVersion: number;
} {
  return { minVersion: api.versions.min, maxVersion: maxVersion ?? api.versions.max };
}

export interface HandlerDefinition<A extends Api, S> {
  /** The newest version to advertise, where Kafka 3.9 stops short of the definition. */
  readonly maxVersion?: number;
  /** Lets a request start while earlier ones of this API wait for their answers. Other requests run one at a time. */
  readonly isPipelined?: boolean;
  /** A broker has the active controller answer, so `answer` must make do with NodeServices. */
  readonly runsOnController?: boolean;
  /** The response when the controller gave none. Unless given, it is empty but for its own error fields. */
  refuse?(request: RequestOf<A>, refusal: Refusal): ResponseInput<A>;
  /** The access rule: all that the request asks for. */
  requires(request: RequestOf<A>): Permission | readonly Permission[];
  /** A `records` field is valid only until this returns or first waits. Undefined sends no response. */
  answer(request: RequestOf<A>, services: S, call: Call): Answer<A> | Promise<Answer<A>>;
}

export interface Handler<A extends Api = Api, S = Services> extends HandlerDefinition<A, S> {
  readonly api: A;
}

type Answer<A extends Api> = ResponseInput<A> | undefined;

export interface Call {
  readonly version: number;
  readonly clientId: string;
  readonly connection: CallerConnection;
}

export interface CallerConnection {
  readonly listenerName: string;
  /** The client's IP address. */
  readonly host: string;
  /** Aborted when the connection closes. */
  readonly signal: AbortSignal;
  /** Keeps later requests, even pipelined ones, from starting until the work has ended. Call it before waiting. */
  holdUntil(work: Promise<unknown>): void;
  close(reason: string): void;
}

/** The caller of a request that a node makes of its own controller. */
export const OWN_PROCESS: CallerConnection = {
  listenerName: '',
  host: '',
  signal: new AbortController().signal,
  holdUntil() {},
  close() {},
};
