import { createServer, type IncomingMessage } from 'node:http';
import type { Endpoint } from '../endpoint.ts';
import { listen } from '../listen.ts';
import type { Logger } from '../logger.ts';
import { checkHostAndOrigin } from './host-rule.ts';
import { type MetricFamily, renderMetrics } from './metrics.ts';

/** Serves GET /health and GET /metrics. */
export async function startAdminServer(options: AdminServerOptions): Promise<AdminServer> {
  const server = createServer((request, response) => {
    void answer(request, options)
      .catch((error: unknown) => {
        options.logger?.error({ error }, 'An admin request failed');
        return refusal(500, 'The request failed. The log says why.');
      })
      .then(({ status, headers, body }) => response.writeHead(status, headers).end(body));
  });
  const port = await listen(server, options, 'admin.listener');
  server.on('error', (error) => options.logger?.warn({ error }, 'The admin listener could not accept a connection'));

  return {
    port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

export interface AdminServerOptions extends Endpoint {
  /** Names by which the server may be called, besides IP addresses, localhost and `host`. */
  readonly allowedHosts?: readonly string[];
  readonly logger?: Logger;
  readonly health: () => Health;
  readonly metrics: () => MetricFamily[];
}

export interface Health {
  ok: boolean;
  [detail: string]: unknown;
}

export interface AdminServer {
  readonly port: number;
  close(): Promise<void>;
}

interface Answer {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: string;
}

async function answer({ method, url = '', headers }: IncomingMessage, options: AdminServerOptions): Promise<Answer> {
  const problem = checkHostAndOrigin(headers, [options.host, ...(options.allowedHosts ?? [])], 'admin.allowed.hosts');
  if (problem !== undefined) return refusal(403, problem);
  if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'Use GET.', { allow: 'GET, HEAD' });

  switch (url.split('?', 1)[0]) {
    case '/health': {
      const health = options.health();
      return json(health.ok ? 200 : 503, health);
    }
    case '/metrics': {
      const { contentType, text } = await renderMetrics(options.metrics());
      return { status: 200, headers: { 'content-type': contentType }, body: text };
    }
    default:
      return refusal(404, 'This server has /health and /metrics.');
  }
}

function refusal(status: number, message: string, headers?: Answer['headers']): Answer {
  return json(status, { error_code: status, message }, headers);
}

function json(status: number, value: object, headers?: Answer['headers']): Answer {
  return { status, headers: { 'content-type': 'application/json', ...headers }, body: `${JSON.stringify(value)}\n` };
}
