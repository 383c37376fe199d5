import { encodeChange } from '@millrace/broker/node';
import type { Crash } from '@millrace/testing';
import { CLIENT_HOST } from './clients/client.ts';
import { USUAL_DISK_DELAY_MS, type Machine } from './world/machine.ts';
import type { SimulatedNetwork } from './world/network.ts';
import type { World } from './world/world.ts';

/** Breaks something, and returns what mends it. Undefined when the victim is in no state for that. */
type Fault = (victim: Machine) => (() => void) | undefined;

/** What leaves the cluster between two states for a few milliseconds, which a fault at a random time seldom hits. */
const DELICATE_MOMENTS = new Set([
  'vote',
  'quorum election',
  'partition election',
  'election from the ELR',
  'ISR growth',
  'ended reassignment',
  'Truncating what the leader does not have',
  "Starting again where the leader's log does",
  'Loaded a snapshot of the metadata',
]);

/** Makes things go wrong, several at a time, each for a while. */
export class Faults {
  count = 0;
  mayWipe = false;
  readonly #world: World;
  readonly #network: SimulatedNetwork;
  readonly #machines: readonly Machine[];
  readonly #kinds: (readonly [string, Fault])[];
  readonly #mends = new Set<() => void>();
  #isRunning = false;

  constructor(world: World, network: SimulatedNetwork, machines: readonly Machine[]) {
    this.#world = world;
    this.#network = network;
    this.#machines = machines;
    const all: Record<string, Fault> = {
      kill: (victim) => victim.life && this.#crash([victim], 'process'),
      'power cut': (victim) => this.#crash([victim], 'power'),
      'crash of all': () => this.#crash(machines, world.random.pick(['power', 'power', 'process'])),
      'crash in a disk step': (victim) => this.#crashInDiskStep(victim),
      'clean stop': (victim) => this.#stop(victim),
      'wiped disk': (victim) => this.#wipe(victim),
      pause: ({ life }) => life && (life.process.pause(), () => life.process.resume()),
      partition: (victim) => this.#partition(victim),
      'one-way cut': (victim) => this.#cutOneWay(victim),
      'slow network': ({ host }) => network.wires.slowDown(host, world.spread(30, 1500)),
      'slow disk': (victim) => {
        victim.maxDiskDelayMs = world.spread(30, 1000);
        return () => (victim.maxDiskDelayMs = USUAL_DISK_DELAY_MS);
      },
      resets: (victim) => this.#reset(victim),
      duplicates: () => ((network.duplicateChance = 0.2), () => (network.duplicateChance = 0)),
    };
    // Each run favours a few kinds, which reaches states that an even mix seldom does.
    this.#kinds = Object.entries(all).flatMap((kind) =>
      Array.from({ length: world.random.pick([0, 1, 1, 4]) }, () => kind),
    );
    this.#kinds.push(['kill', all['kill']!]);
  }

  /** Makes faults until there have been this many more of them, and of steps. Then it mends all. */
  async run(faultCount: number, stepCount: number): Promise<void> {
    const world = this.#world;
    const { random } = world;
    const [lastFault, lastStep] = [this.count + faultCount, world.stepCount + stepCount];
    const maxGapMs = random.pick([500, 1500, 3000]);
    const ambushChance = random.pick([0, 0.03, 0.12]);
    this.#isRunning = true;
    world.onCount = (what) => {
      if (DELICATE_MOMENTS.has(what) && random.chance(ambushChance))
        world.after(world.spread(0.1, 20), () => this.#isRunning && this.#injectOne());
    };
    while (this.count < lastFault || world.stepCount < lastStep) {
      this.#injectOne();
      await world.sleep(world.spread(maxGapMs / 30, maxGapMs));
      if (random.chance(0.2)) this.#snapshotMetadata();
    }
    world.trace?.('The faults end');
    this.#isRunning = false;
    for (const mend of this.#mends) mend();
  }

  #injectOne(): void {
    const world = this.#world;
    const [name, fault] = world.random.pick(this.#kinds);
    const victim = world.random.pick(this.#machines);
    const mend = fault(victim);
    if (!mend) return;
    this.count++;
    world.count(`fault: ${name}`);
    const durationMs = world.spread(30, 3000);
    world.trace?.(`FAULT ${name} on ${victim.host} for ${Math.round(durationMs)} ms`);
    const once = (): void => {
      if (this.#mends.delete(once)) mend();
    };
    this.#mends.add(once);
    world.after(durationMs, once);
  }

  /** No fault, but a node would do it only after many thousands of changes. */
  #snapshotMetadata(): void {
    const { life } = this.#world.random.pick(this.#machines);
    life?.process.soon(() => {
      const { controlPlane } = life.node;
      if (life.state !== 'serving' || !controlPlane) return;
      controlPlane.services.quorum.compact(encodeChange(controlPlane.feed.image.snapshot()));
    });
  }

  #crash(victims: readonly Machine[], crash: Crash): () => void {
    for (const victim of victims) victim.crash(crash);
    return () => victims.forEach((victim) => this.#restart(victim, victims.length > 1 ? 1500 : 2));
  }

  #restart(victim: Machine, maxDelayMs: number): void {
    this.#world.after(this.#world.spread(1, maxDelayMs), () => victim.start());
  }

  /** It also strikes a node that is down, and so its next recovery. */
  #crashInDiskStep(victim: Machine): () => void {
    const { disk } = victim;
    let stepsLeft = Math.floor(this.#world.spread(1, 60));
    disk.onStep = () => {
      if (--stepsLeft !== 0 || victim.disk !== disk) return;
      victim.crash(this.#world.random.pick(['process', 'power']));
      this.#world.count('death in a disk step');
      this.#restart(victim, 1500);
    };
    return () => (disk.onStep = undefined);
  }

  #stop(victim: Machine): (() => void) | undefined {
    if (victim.life?.state !== 'serving') return undefined;
    const stopped = victim.stop(victim.life);
    return () => void stopped.then(() => this.#restart(victim, 2));
  }

  /** Once in a run, since a second might take the other copy. */
  #wipe(victim: Machine): (() => void) | undefined {
    if (!this.mayWipe) return undefined;
    this.mayWipe = false;
    victim.wipe();
    return () => victim.start();
  }

  #partition(victim: Machine): () => void {
    const { random } = this.#world;
    const hosts = [CLIENT_HOST, ...this.#machines.map(({ host }) => host)];
    const side = hosts.filter((host) => host === victim.host || random.chance(0.2));
    // Clients that still reach both sides are the harder case.
    const others = hosts.filter((host) => !side.includes(host) && (host !== CLIENT_HOST || random.chance(0.3)));
    const { wires } = this.#network;
    const mends = side.flatMap((a) => others.flatMap((b) => [wires.cut(a, b), wires.cut(b, a)]));
    return () => mends.forEach((mend) => mend());
  }

  #cutOneWay(victim: Machine): () => void {
    const other = this.#world.random.pick(this.#machines.filter((machine) => machine !== victim));
    return this.#network.wires.cut(victim.host, other.host);
  }

  #reset({ host }: Machine): () => void {
    for (const socket of this.#network.wires.sockets) {
      if (socket.process.host === host && socket.isPaired && this.#world.random.chance(0.7)) socket.close();
    }
    return () => {};
  }
}
