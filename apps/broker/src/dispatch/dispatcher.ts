import {
  ApiVersions,
  decodeRequest,
  decodeRequestHeader,
  encodeResponse,
  ErrorCode,
  MalformedMessageError,
  type Api,
  type Chunk,
  type ResponseInput,
} from '@millrace/protocol';
import { counter, type MetricFamily } from '@millrace/service';
import type { NodeServices } from '../services.ts';
import { forward } from './forward.ts';
import { advertisedVersions, type CallerConnection, type Handler } from './handler.ts';

type Response = Chunk[] | undefined;

interface Route<S> {
  readonly handler: Handler<Api, S>;
  readonly minVersion: number;
  readonly maxVersion: number;
  requestCount: number;
  totalMs: number;
}

export type RequestDispatcher = Pick<Dispatcher<NodeServices>, 'isPipelined' | 'dispatch'>;

/** Takes a request from its frame to its encoded response, and does what is the same for every API. */
export class Dispatcher<S extends NodeServices> {
  readonly #services: S;
  /** By API key. */
  readonly #routes: (Route<S> | undefined)[] = [];
  readonly #logsRequests: boolean;

  constructor(handlers: readonly Handler<Api, S>[], services: S) {
    this.#services = services;
    this.#logsRequests = services.config.values['log.level'] === 'debug';
    for (const handler of handlers) {
      this.#routes[handler.api.key] = { handler, ...advertisedVersions(handler), requestCount: 0, totalMs: 0 };
    }
  }

  isPipelined(frame: Buffer): boolean {
    return this.#routes[frame.readInt16BE(0)]?.handler.isPipelined === true;
  }

  /** Throws a MalformedMessageError at a request that cannot be answered, as Kafka closes the connection then. */
  dispatch(frame: Buffer, connection: CallerConnection): Response | Promise<Response> {
    const { apiKey, apiVersion: version, correlationId } = decodeRequestHeader(frame);
    const route = this.#routes[apiKey];
    if (!route) throw new MalformedMessageError(`API ${apiKey} is not supported.`);
    if (version < route.minVersion || version > route.maxVersion) return refuseVersion(route, version, correlationId);

    const { clock, logger } = this.#services;
    const startMs = clock.monotonicMs();
    const { handler } = route;
    const { clientId, request } = decodeRequest(handler.api, version, frame);
    if (this.#logsRequests) {
      const asks = handler.requires(request);
      logger.debug(
        { api: handler.api.name, version, correlationId, clientId, client: connection.host, asks },
        'Request',
      );
    }

    const respond = (answer: ResponseInput<Api> | undefined): Response => {
      route.requestCount++;
      route.totalMs += clock.monotonicMs() - startMs;
      return answer && encodeResponse(handler.api, version, correlationId, answer);
    };
    if (handler.runsOnController)
      return forward(handler, request, version, this.#services.controllerClient).then(respond);
    const answer = handler.answer(request, this.#services, { version, clientId: clientId ?? '', connection });
    return answer instanceof Promise ? answer.then(respond) : respond(answer);
  }

  metrics(): MetricFamily[] {
    const perApi = (valueOf: (route: Route<S>) => number): MetricFamily['samples'] =>
      this.#routes.flatMap((route) =>
        route ? { labels: { api: route.handler.api.name }, value: valueOf(route) } : [],
      );
    return [
      counter(
        'millrace_requests_total',
        'Requests answered.',
        perApi((route) => route.requestCount),
      ),
      counter(
        'millrace_request_seconds_total',
        'Time from request to answer, waiting included.',
        perApi((route) => route.totalMs / 1000),
      ),
    ];
  }
}

/** ApiVersions is answered in its oldest layout, so that the client can try again with a version that we know (KIP-511). */
function refuseVersion(
  { handler, minVersion, maxVersion }: Route<never>,
  version: number,
  correlationId: number,
): Response {
  const { key, name } = handler.api;
  if (key !== ApiVersions.key) {
    throw new MalformedMessageError(`${name} version ${version} is not supported: use ${minVersion} to ${maxVersion}.`);
  }
  const answer = { errorCode: ErrorCode.UnsupportedVersion, apiKeys: [{ apiKey: key, minVersion, maxVersion }] };
  return encodeResponse(ApiVersions, 0, correlationId, answer);
}
