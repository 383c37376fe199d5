import { type Endpoint, formatEndpoint, parseEndpoint, type Properties } from '@millrace/service';
import { LOOPBACK } from './properties.ts';

export function readyLine({ listeners, adminPort }: BoundPorts, properties: Properties): string {
  const ready = `Millrace broker ready on ${listeners.map((listener) => url(listener.name, listener)).join(',')}`;
  if (adminPort === undefined) return ready;

  const host = parseEndpoint(properties['admin.listener'] ?? '')?.host ?? LOOPBACK;
  return `${ready}, health and metrics on ${url('http', { host, port: adminPort })}`;
}

interface BoundPorts {
  readonly listeners: readonly (Endpoint & { readonly name: string })[];
  readonly adminPort: number | undefined;
}

function url(scheme: string, { host, port }: Endpoint): string {
  return `${scheme}://${formatEndpoint({ host: host || '0.0.0.0', port })}`;
}
