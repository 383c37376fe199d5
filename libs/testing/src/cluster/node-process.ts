import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { BrokerProcess, type BrokerProcessOptions, type Properties } from '../broker-process.ts';
import { freePort } from './free-port.ts';
import type { Links } from './links.ts';

export type Roles = 'broker,controller' | 'broker' | 'controller';

export interface NodePlan {
  readonly nodeId: number;
  readonly roles: Roles;
  /** By listener name. Other nodes connect to `publicPort`, which is a proxy's if it differs. */
  readonly listeners: ReadonlyMap<string, { readonly port: number; readonly publicPort: number }>;
}

/** One process of a cluster. Clients always reach it directly. */
export class NodeProcess extends BrokerProcess {
  readonly nodeId: number;
  readonly isBroker: boolean;
  readonly #plan: NodePlan;
  readonly #links: Links;

  constructor(plan: NodePlan, links: Links, properties: Properties, options: BrokerProcessOptions) {
    super({ ...propertiesOf(plan), ...properties }, options);
    this.nodeId = plan.nodeId;
    this.isBroker = plan.roles !== 'controller';
    this.#plan = plan;
    this.#links = links;
  }

  /** The proxies end with the process, so that its peers are refused as they would be without them. */
  override async start(changes?: Properties): Promise<void> {
    const proxied = [...this.#plan.listeners.values()].filter(({ port, publicPort }) => port !== publicPort);
    const proxies = await Promise.all(
      proxied.map(({ port, publicPort }) => this.#links.proxy(this.nodeId, publicPort, port)),
    );
    const started = super.start(changes);
    void this.exited().then(() => proxies.forEach((proxy) => proxy.close()));
    await started;
  }

  freeze(): void {
    process.kill(this.pid, 'SIGSTOP');
  }

  thaw(): void {
    process.kill(this.pid, 'SIGCONT');
  }

  /** Leaves a stopped node with a blank disk. */
  wipe(): void {
    for (const name of readdirSync(this.dataDir)) rmSync(join(this.dataDir, name), { recursive: true });
  }
}

export async function planNode(nodeId: number, roles: Roles, hasProxies: boolean): Promise<NodePlan> {
  const listeners = new Map<string, { port: number; publicPort: number }>();
  const names = roles.split(',').flatMap((role) => (role === 'broker' ? ['CLIENT', 'PEER'] : ['CONTROLLER']));
  for (const name of names) {
    const port = await freePort();
    listeners.set(name, { port, publicPort: hasProxies && name !== 'CLIENT' ? await freePort() : port });
  }
  return { nodeId, roles, listeners };
}

function propertiesOf({ nodeId, roles, listeners }: NodePlan): Properties {
  const list = (field: 'port' | 'publicPort'): string =>
    Array.from(listeners, ([name, ports]) => `${name}://127.0.0.1:${ports[field]}`).join(',');
  return {
    'node.id': nodeId,
    'process.roles': roles,
    listeners: list('port'),
    'advertised.listeners': list('publicPort'),
    'listener.security.protocol.map': 'CLIENT:PLAINTEXT,PEER:PLAINTEXT,CONTROLLER:PLAINTEXT',
    'controller.listener.names': 'CONTROLLER',
    ...(listeners.has('PEER') && { 'inter.broker.listener.name': 'PEER' }),
  };
}
