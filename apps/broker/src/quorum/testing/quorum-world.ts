import { ConnectionError, decodeResponse, encodeRequest, SIZE_PREFIX_BYTES, type Chunk } from '@millrace/protocol';
import { silentLogger, type Properties } from '@millrace/service';
import { ManualClock, Random, SimulatedDisk } from '@millrace/testing';
import { loadBrokerConfig } from '../../config/index.ts';
import { Dispatcher } from '../../dispatch/dispatcher.ts';
import { OWN_PROCESS } from '../../dispatch/handler.ts';
import type { Environment } from '../../environment.ts';
import type { PeerConnection } from '../../network/network.ts';
import type { NodeServices } from '../../services.ts';
import { Quorum, QUORUM_HANDLERS } from '../index.ts';
import type { QuorumOptions } from '../member-options.ts';

export interface Member {
  readonly quorum: Quorum;
  readonly disk: SimulatedDisk;
  /** The text of each entry that the reader holds. */
  readonly applied: string[];
  readonly warnings: string[];
  readonly dispatcher: Dispatcher<NodeServices>;
}

interface StartOptions extends Partial<Pick<QuorumOptions, 'dataOwner'>> {
  readonly disk?: SimulatedDisk;
  readonly properties?: Properties;
}

/** Members of a quorum on simulated disks and one clock. Node n listens on port n, and messages are really encoded. */
export class QuorumWorld {
  readonly clock = new ManualClock();
  readonly random: Random;
  readonly members = new Map<number, Member>();
  readonly #disks = new Set<SimulatedDisk>();

  constructor(seed = 1) {
    this.random = new Random(seed);
  }

  disk(disk = new SimulatedDisk(this.random)): SimulatedDisk {
    this.#disks.add(disk);
    return disk;
  }

  async start(nodeId: number, { disk = this.disk(), properties, dataOwner }: StartOptions = {}): Promise<Member> {
    const warnings: string[] = [];
    const logger = { ...silentLogger, warn: (...line: unknown[]) => void warnings.push(String(line.at(-1))) };
    const config = loadBrokerConfig({ 'node.id': String(nodeId), 'log.dirs': '/data', ...properties }, logger);
    const environment = {
      disk: this.disk(disk),
      network: { connect: async ({ port }: { port: number }) => this.#connect(port) },
      clock: this.clock,
      logger,
      random: this.random.next,
      randomUuid: () => String(this.random.next()),
    } as unknown as Environment;
    const quorum = await this.run(
      Quorum.open({ config, environment, listeners: config.controllerListeners, dataOwner }),
    );

    const applied: string[] = [];
    quorum.start({
      apply: (entries) => void applied.push(...entries.map(String)),
      restore: (chunks) => void applied.splice(0, Infinity, ...chunks.map(String)),
      leaderChanged() {},
    });
    const services = { config, clock: this.clock, logger, quorum } as unknown as NodeServices;
    const member = { quorum, disk, applied, warnings, dispatcher: new Dispatcher(QUORUM_HANDLERS, services) };
    this.members.set(nodeId, member);
    return member;
  }

  /** Returns the disk as a power loss at this moment leaves it. */
  async kill(nodeId: number): Promise<SimulatedDisk> {
    const { quorum, disk } = this.members.get(nodeId)!;
    const survivor = disk.afterCrash('power');
    this.members.delete(nodeId);
    await this.run(quorum.close());
    return survivor;
  }

  async leader(): Promise<Member> {
    const find = (): Member | undefined =>
      [...this.members].find(([nodeId, { quorum }]) => quorum.leader?.nodeId === nodeId)?.[1];
    await this.until(() => find() !== undefined);
    return find()!;
  }

  async run<Result>(work: Promise<Result>): Promise<Result> {
    let isDone = false;
    void Promise.allSettled([work]).then(() => (isDone = true));
    await this.until(() => isDone);
    return work;
  }

  wait(durationMs: number): Promise<void> {
    return this.run(new Promise((resolve) => this.clock.after(durationMs, resolve)));
  }

  /** Time passes only while no disk has work. */
  async until(isDone: () => boolean): Promise<void> {
    const limitMs = this.clock.now() + 60_000;
    for (;;) {
      await new Promise((resolve) => setImmediate(resolve));
      if (isDone()) return;
      if ([...this.#disks].some((disk) => disk.completeOne())) continue;
      if (!this.clock.runNext(limitMs)) throw new Error('A simulated minute has passed in vain.');
    }
  }

  #connect(port: number): PeerConnection {
    const target = this.members.get(port);
    if (!target) throw new ConnectionError('refused', { cause: { code: 'ECONNREFUSED' } });
    const unframed = (chunks: Chunk[]): Buffer => Buffer.concat(chunks as Buffer[]).subarray(SIZE_PREFIX_BYTES);
    return {
      closed: new Promise(() => {}),
      close: async () => {},
      send: async (api, version, request) => {
        const frame = unframed(encodeRequest(api, version, { correlationId: 0, clientId: null }, request));
        const answer = this.members.get(port) === target && (await target.dispatcher.dispatch(frame, OWN_PROCESS));
        if (!answer) throw new ConnectionError('reset');
        return decodeResponse(api, version, unframed(answer)).response;
      },
    };
  }
}
