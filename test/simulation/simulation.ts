import { Invariants, type PartitionView } from './checks/invariants.ts';
import { checkVotes } from './checks/votes.ts';
import { administer, createTopics } from './clients/admin.ts';
import { Client } from './clients/client.ts';
import { Committer } from './clients/committer.ts';
import { consume } from './clients/consumer.ts';
import { IdempotentProducer, produceUnsynced } from './clients/producers.ts';
import { Faults } from './faults.ts';
import { chooseScenario, OFFSETS_TOPIC, type Scenario } from './scenario.ts';
import { Machine } from './world/machine.ts';
import { SimulatedNetwork } from './world/network.ts';
import { World } from './world/world.ts';

export interface Outcome {
  readonly failure: string | undefined;
  readonly stepCount: number;
  readonly faultCount: number;
  readonly counts: Readonly<Record<string, number>>;
}

/** Both are counted while faults are being made. */
export const MIN_STEPS = 5000;
export const MIN_FAULTS = 12;
const PATIENCE_MS = 60_000;

/** Runs a cluster under load and faults, and then sees that it recovers. The seed decides everything. */
export async function simulate(seed: number, trace?: (line: string) => void): Promise<Outcome> {
  const world = new World(seed, trace);
  const simulation = new Simulation(world, chooseScenario(world.random));
  await world.run(
    () => simulation.run(),
    () => simulation.invariants.afterStep(),
  );
  const { failure, stepCount, counts } = world;
  return { failure, stepCount, faultCount: simulation.faults.count, counts };
}

class Simulation {
  readonly invariants: Invariants;
  readonly faults: Faults;
  readonly #world: World;
  readonly #scenario: Scenario;
  readonly #machines: readonly Machine[];
  readonly #client: Client;
  readonly #committer: Committer;
  readonly #busyClients = new Set<string>();

  constructor(world: World, scenario: Scenario) {
    const network = new SimulatedNetwork(world);
    const brokerIds = scenario.nodes.flatMap(({ nodeId, isBroker }) => (isBroker ? nodeId : []));
    this.#world = world;
    this.#scenario = scenario;
    this.#machines = scenario.nodes.map((config) => new Machine(world, network, config));
    this.#client = new Client(world, network, brokerIds);
    this.#committer = new Committer(this.#client);
    this.invariants = new Invariants(world, this.#machines);
    network.onAnswer = checkVotes(world, this.#machines);
    this.faults = new Faults(world, network, this.#machines);
    this.invariants.needsSpareCopy = () => this.faults.mayWipe;
    world.trace?.(JSON.stringify({ ...scenario, nodes: scenario.nodes.map(({ properties }) => properties) }));
  }

  async run(): Promise<void> {
    for (const machine of this.#machines) this.#world.after(this.#world.spread(1, 200), () => machine.start());
    if (this.#world.random.chance(0.3)) await this.faults.run(4, 0);
    await this.#until(() => this.#findIdleNode());
    this.#launch('the set-up', this.#createTopics());
    await this.#until(() => this.#findBusyClient());

    this.#startClients();
    this.faults.mayWipe = this.#scenario.bearsLostDisk;
    await this.faults.run(MIN_FAULTS, MIN_STEPS);
    this.#client.isFinishing = true;
    await this.#until(() => this.#findUnrest());

    this.#launch('the check of the committed offsets', this.#committer.verify());
    await this.#until(() => this.#findUnrest());
    for (const { replicas } of this.invariants.partitions) for (const { check } of replicas.values()) check.readAgain();
  }

  async #createTopics(): Promise<void> {
    while (!(await createTopics(this.#client, this.#scenario.topics))) await this.#client.backOff();
    while (!(await this.#committer.findCoordinator()));
  }

  #startClients(): void {
    const client = this.#client;
    const except = (...topics: string[]): PartitionView[] =>
      this.invariants.partitions.filter(({ ledger }) => ![OFFSETS_TOPIC, ...topics].includes(ledger.topic));
    const lasting = except('scratch');
    for (const view of lasting)
      this.#launch(`the producer of ${view.ledger.name}`, new IdempotentProducer(client, view).run());
    const unsynced = except('compacted').map(({ ledger, metadata }): [string, number] => [
      ledger.topic,
      metadata.index,
    ]);
    this.#launch('the acks=1 producer', produceUnsynced(client, unsynced));
    this.#launch('the consumer', consume(client, lasting));
    this.#launch('the committer', this.#committer.run());
    this.#launch('the admin', administer(client, this.#scenario));
  }

  #launch(name: string, work: Promise<void>): void {
    this.#busyClients.add(name);
    void work.then(() => this.#busyClients.delete(name));
  }

  async #until(findObstacle: () => string | undefined): Promise<void> {
    const deadlineMs = this.#world.nowMs + PATIENCE_MS;
    for (let obstacle; (obstacle = findObstacle()); await this.#world.sleep(100)) {
      if (this.#world.nowMs > deadlineMs) this.#world.fail(`No progress: ${obstacle}.`);
    }
  }

  #findUnrest(): string | undefined {
    return this.#findIdleNode() ?? this.invariants.partitions.map(findLag).find(Boolean) ?? this.#findBusyClient();
  }

  #findIdleNode(): string | undefined {
    for (const { host, life } of this.#machines) {
      const health = life?.node.health();
      if (!health?.ok) return `${host} does not serve: ${JSON.stringify(health)}`;
      if (life!.node.controlPlane!.feed.offset < this.invariants.metadataOffset) return `${host} has old metadata`;
    }
    return undefined;
  }

  #findBusyClient(): string | undefined {
    const [name] = this.#busyClients;
    return name && `${name} has not finished`;
  }
}

function findLag({ ledger, metadata, replicas }: PartitionView): string | undefined {
  if (metadata.isr.length < metadata.replicas.length || metadata.movingTo.length > 0)
    return `${ledger.name} stays at ${JSON.stringify(metadata)}`;
  for (const nodeId of metadata.replicas) {
    const log = replicas.get(nodeId)?.check.partition.log;
    if (log?.endOffset !== ledger.endOffset || log.highWatermark !== ledger.endOffset)
      return `${ledger.name} ends at ${ledger.endOffset}, but on node ${nodeId} at ${log?.highWatermark} of ${log?.endOffset}`;
  }
  return undefined;
}
