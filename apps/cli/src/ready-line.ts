import { type Endpoint, formatEndpoint, parseEndpoint, type Properties } from '@millrace/service';
import { LOOPBACK } from './dev-nodes.ts';

export function readyLine(nodes: readonly BoundNode[]): string {
  const listeners = nodes.flatMap((node) => node.listeners.map((listener) => url(listener.name, listener)));
  const adminUrls = nodes.flatMap(({ adminPort: port, properties }) => {
    const host = parseEndpoint(properties['admin.listener'] ?? '')?.host ?? LOOPBACK;
    return port === undefined ? [] : url('http', { host, port });
  });
  const ready = `Millrace ${subjectOf(nodes)} ready on ${listeners.join(',')}`;
  return adminUrls.length === 0 ? ready : `${ready}, health and metrics on ${adminUrls.join(',')}`;
}

interface BoundNode {
  readonly properties: Properties;
  readonly listeners: readonly (Endpoint & { readonly name: string })[];
  readonly adminPort: number | undefined;
}

function subjectOf(nodes: readonly BoundNode[]): string {
  if (nodes.length > 1) return `cluster of ${nodes.length} brokers`;
  return /broker/i.test(nodes[0]?.properties['process.roles'] ?? 'broker') ? 'broker' : 'controller';
}

function url(scheme: string, { host, port }: Endpoint): string {
  return `${scheme}://${formatEndpoint({ host: host || '0.0.0.0', port })}`;
}
