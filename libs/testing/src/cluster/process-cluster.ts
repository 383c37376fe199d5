import type { BrokerProcessOptions, Properties } from '../broker-process.ts';
import { Links, type Cut } from './links.ts';
import { NodeProcess, planNode, type NodePlan, type Roles } from './node-process.ts';

export interface ClusterOptions extends BrokerProcessOptions {
  /** Of nodes 1, 2 and so on. Three that are both broker and controller, unless given. */
  readonly roles?: readonly Roles[];
  /** Puts proxies between the nodes, so that their links can be cut. */
  readonly hasProxies?: boolean;
}

const COMBINED: Roles = 'broker,controller';

/** Runs the built `millrace broker` several times on loopback. Node n is in the rack `rack-n`. */
export class ProcessCluster {
  readonly nodes: NodeProcess[] = [];
  readonly links = new Links();
  readonly #properties: Properties;
  readonly #options: ClusterOptions;

  /** Starts nothing yet. */
  static async plan(properties: Properties = {}, options: ClusterOptions = {}): Promise<ProcessCluster> {
    const { roles = [COMBINED, COMBINED, COMBINED], hasProxies = false } = options;
    const plans = await Promise.all(roles.map((each, index) => planNode(index + 1, each, hasProxies)));
    const voters = plans.flatMap(({ nodeId, listeners }) => {
      const listener = listeners.get('CONTROLLER');
      return listener ? [`${nodeId}@127.0.0.1:${listener.publicPort}`] : [];
    });
    const cluster = new ProcessCluster({ 'controller.quorum.voters': voters.join(','), ...properties }, options);
    for (const plan of plans) cluster.#add(plan);
    return cluster;
  }

  private constructor(properties: Properties, options: ClusterOptions) {
    this.#properties = properties;
    this.#options = options;
  }

  get brokers(): NodeProcess[] {
    return this.nodes.filter(({ isBroker }) => isBroker);
  }

  get voters(): string {
    return String(this.#properties['controller.quorum.voters']);
  }

  /** What the present run of each node has logged. */
  get log(): string {
    return this.nodes.map(({ nodeId, log }) => `Node ${nodeId}:\n${log}`).join('\n');
  }

  node(nodeId: number): NodeProcess {
    const node = this.nodes[nodeId - 1];
    if (!node) throw new RangeError(`The cluster has no node ${nodeId}.`);
    return node;
  }

  others(node: NodeProcess): NodeProcess[] {
    return this.nodes.filter((other) => other !== node);
  }

  /** Throws while the node that is asked knows of none. */
  async quorumLeader(asked = this.node(1)): Promise<NodeProcess> {
    return this.node(await asked.metric('millrace_quorum_leader_id'));
  }

  async start(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.start()));
  }

  /** Plans a broker that does not vote. */
  async addBroker(): Promise<NodeProcess> {
    return this.#add(await planNode(this.nodes.length + 1, 'broker', this.#options.hasProxies ?? false));
  }

  /** Cuts the links between the node and the others, both ways. */
  isolate(node: NodeProcess, cut: Cut, from = this.others(node)): void {
    for (const other of from) {
      this.links.cut(node.nodeId, other.nodeId, cut);
      this.links.cut(other.nodeId, node.nodeId, cut);
    }
  }

  /** Ends the nodes and removes their data. */
  async close(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.close()));
    this.links.heal();
  }

  #add(plan: NodePlan): NodeProcess {
    const properties = { 'broker.rack': `rack-${plan.nodeId}`, ...this.#properties };
    const node = new NodeProcess(plan, this.links, properties, this.#options);
    this.nodes.push(node);
    return node;
  }
}
