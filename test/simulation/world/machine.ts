import { ClusterNode, createTasks, type BrokerConfig, type Environment, type TaskRunner } from '@millrace/broker/node';
import type { Logger } from '@millrace/service';
import { SimulatedDisk, type Crash } from '@millrace/testing';
import type { SimulatedNetwork } from './network.ts';
import { Process } from './process.ts';
import type { World } from './world.ts';

export interface Life {
  readonly process: Process;
  readonly node: ClusterNode;
  state: 'starting' | 'serving' | 'stopping';
}

export const hostOf = (nodeId: number): string => `node${nodeId}`;

export const USUAL_DISK_DELAY_MS = 4;

/** A host and its disk, on which one process of a node runs after another. */
export class Machine {
  readonly config: BrokerConfig;
  readonly host: string;
  disk: SimulatedDisk;
  /** Undefined while the node is down. */
  life: Life | undefined;
  wasWiped = false;
  maxDiskDelayMs = USUAL_DISK_DELAY_MS;
  readonly #world: World;
  readonly #network: SimulatedNetwork;

  constructor(world: World, network: SimulatedNetwork, config: BrokerConfig) {
    this.#world = world;
    this.#network = network;
    this.config = config;
    this.host = hostOf(config.nodeId);
    this.disk = new SimulatedDisk(world.random);
  }

  start(): void {
    if (this.life) return;
    const world = this.#world;
    world.trace?.(`${this.host} starts`);
    this.#network.wires.powerOn(this.host);
    const process = new Process(world, this.host);
    const node = new ClusterNode(this.config, this.#environmentOf(process));
    const life: Life = (this.life = { process, node, state: 'starting' });
    const fail = (error: Error): void => {
      if (process.isAlive) world.fail(`${this.host} failed: ${error.stack}`);
    };
    void node.failed.then(fail);
    node.start().then(() => (life.state = 'serving'), fail);
  }

  /** A power loss also takes the unsynced writes of a process that had died before. */
  crash(crash: Crash): void {
    const { life } = this;
    this.#world.trace?.(`${this.host} is down (${crash})`);
    this.life = undefined;
    this.disk = this.disk.afterCrash(crash);
    if (life) life.process.isAlive = false;
    if (crash === 'process') return life && this.#network.wires.closeSocketsOf(life.process);
    this.#network.wires.powerOff(this.host);
    this.#world.count('power loss');
  }

  /** Never resolves if the process dies first. */
  async stop(life: Life): Promise<void> {
    life.state = 'stopping';
    await new Promise<void>((resolve) => life.process.soon(resolve));
    await life.node.close();
    if (life.process.isAlive) this.crash('process');
  }

  wipe(): void {
    this.crash('power');
    this.wasWiped = true;
    this.disk = new SimulatedDisk(this.#world.random);
  }

  #environmentOf(process: Process): Environment {
    const world = this.#world;
    const { disk } = this;
    const { random } = world;
    disk.onCall = () =>
      world.after(world.spread(0.2, this.maxDiskDelayMs), () => process.run(() => disk.completeOne()));
    return {
      disk,
      network: this.#network.of(process, { isNode: true }),
      clock: process,
      logger: loggerOf(world, process),
      random: random.next,
      randomUuid: () => Buffer.from(Array.from({ length: 16 }, () => random.below(248))).toString('base64url'),
      startThread: () => threadOn(disk),
    };
  }
}

function threadOn(disk: SimulatedDisk): TaskRunner {
  let tasks: ReturnType<typeof createTasks> | undefined;
  let last: Promise<unknown> = Promise.resolve();
  return {
    run(name, ...parameters) {
      const work = (): never => Reflect.apply((tasks ??= createTasks(disk))[name], undefined, parameters) as never;
      const result = last.then(() => disk.later(work));
      last = result.catch(() => {});
      return result;
    },
    rest() {},
    close: () => last.then(() => {}),
  };
}

/** No simulated fault gives a node cause to log an error, or a warning that carries one. */
function loggerOf(world: World, process: Process): Logger {
  const method =
    (level: string) =>
    (first: object | string, second?: string): void => {
      if (!process.isAlive) return;
      const [message, fields] = typeof first === 'string' ? [first, {}] : [second!, first];
      world.count(message);
      world.trace?.(`${process.host} ${level}: ${message} ${JSON.stringify(fields)}`);
      const { error } = fields as { error?: Error };
      if (level === 'error' || (level === 'warn' && error)) world.fail(`${process.host}: ${message}: ${error?.stack}`);
    };
  const logger: Logger = {
    debug: method('debug'),
    info: method('info'),
    warn: method('warn'),
    error: method('error'),
    child: () => logger,
  };
  return logger;
}
