import assert from 'node:assert/strict';
import { Random } from '@millrace/testing';
import { RaftNode, type OutgoingRequest, type RaftOptions, type Ready, type Response } from '../index.ts';
import { applyWrite, BLANK_DISK, describeEntry, tear, type Machine, type Node, type Process } from './machine.ts';
import { Safety } from './safety.ts';
import { Scheduler } from './scheduler.ts';

export const CALM = { maxDelayMs: 2, maxSyncMs: 4, lossRate: 0, duplicateRate: 0, strayRate: 0 };

/** Real nodes on a simulated clock, network and disks. Node `n` has the address `n`. */
export class Cluster {
  readonly random: Random;
  readonly clock = new Scheduler();
  readonly safety = new Safety();
  readonly machines = new Map<number, Machine>();
  /** Links that drop everything, as `from>to`. */
  readonly cuts = new Set<string>();
  weather = CALM;
  readonly #shared: Pick<RaftOptions, 'initialVoters' | 'tuning'>;
  #diskCount = 0;

  constructor(seed: number, voterIds: readonly number[], tuning: RaftOptions['tuning'] = {}) {
    this.random = new Random(seed);
    this.#shared = { initialVoters: voterIds.map((id) => ({ id, address: String(id) })), tuning };
    for (const id of voterIds) this.install(id);
  }

  /** The ready leader of the highest epoch, if there is one. */
  get leaderId(): number | undefined {
    const epochOf = (id: number): number => this.process(id).leadership!.epoch;
    const ready = this.runningIds.filter((id) => this.process(id).leadership?.ready);
    return ready.sort((left, right) => epochOf(right) - epochOf(left))[0];
  }

  get runningIds(): number[] {
    return [...this.machines].filter(([, machine]) => machine.process).map(([id]) => id);
  }

  machine(id: number): Machine {
    return this.machines.get(id)!;
  }

  process(id: number): Process {
    return this.machine(id).process!;
  }

  /** Gives the node a blank disk, and leaves it stopped. */
  install(id: number, overrides: Partial<RaftOptions> = {}): void {
    if (this.machines.has(id)) this.crash(id);
    const directoryId = `disk-${++this.#diskCount}`;
    const identity = { id, directoryId, address: String(id), proposedClusterId: `cluster-of-${directoryId}` };
    const options = { ...this.#shared, ...identity, random: this.random.next, ...overrides };
    this.machines.set(id, { options, disk: BLANK_DISK, process: null });
  }

  start(...ids: number[]): void {
    for (const id of ids) {
      const machine = this.machine(id);
      if (machine.process) continue;
      const node: Node = new RaftNode(machine.options, machine.disk, this.clock.nowMs);
      const idle = { leadership: null, pausedUntilMs: 0, timerAtMs: null, wakeCount: 0 };
      machine.process = {
        node,
        unsynced: [],
        applied: [],
        written: machine.disk,
        foreignClusters: [],
        onExit: new Set(),
        ...idle,
      };
      this.#drain(machine, machine.process);
    }
  }

  crash(id: number): void {
    const machine = this.machine(id);
    machine.disk = tear(machine.disk, machine.process?.unsynced ?? [], this.random);
    machine.process?.onExit.forEach((reset) => reset());
    machine.process = null;
  }

  pause(id: number, durationMs: number): void {
    this.process(id).pausedUntilMs = this.clock.nowMs + durationMs;
  }

  isolate(id: number): void {
    for (const other of this.machines.keys()) this.cuts.add(`${id}>${other}`).add(`${other}>${id}`);
  }

  call<Result>(id: number, action: (node: Node, nowMs: number) => Result): Result {
    const result = action(this.process(id).node, this.clock.nowMs);
    this.#drain(this.machine(id), this.process(id));
    return result;
  }

  compact(id: number): void {
    const { applied } = this.process(id);
    const half = applied.length >> 1;
    const chunks = [applied.slice(0, half), applied.slice(half)].map((part) => Buffer.from(JSON.stringify(part)));
    this.call(id, (node) => node.compact(applied.length, chunks));
  }

  /** Runs an input once the process is awake, unless it has died. */
  #input(machine: Machine, process: Process, action: (nowMs: number) => void): void {
    if (machine.process !== process) return;
    const pausedMs = process.pausedUntilMs - this.clock.nowMs;
    if (pausedMs > 0) return this.clock.after(pausedMs, () => this.#input(machine, process, action));
    process.wakeCount++;
    action(this.clock.nowMs);
    // Now and then inputs pile up before a batch is taken, as they do in a busy runtime.
    if (this.random.chance(this.weather.strayRate)) this.clock.after(1, () => this.#input(machine, process, () => {}));
    else this.#drain(machine, process);
  }

  #drain(machine: Machine, process: Process): void {
    const ready = process.node.ready(this.clock.nowMs);
    if (ready.write) {
      process.written = applyWrite(process.written, ready.write);
      if (process.unsynced.push(ready.write) === 1) this.#syncSoon(machine, process);
    }
    this.safety.check(machine, process, ready);
    this.#apply(process, ready);
    for (const request of ready.requests) this.#send(machine, process, request);
    for (const { token, response } of ready.responses) token(response);
    this.#setTimer(machine, process);
  }

  #apply(process: Process, { restore, committed, leadership, foreignClusters }: Ready<unknown>): void {
    const fromOffset = restore ? 0 : process.applied.length;
    if (restore) process.applied = restore.chunks.flatMap((chunk) => JSON.parse(chunk.toString()) as string[]);
    for (const entry of committed) assert.equal(process.applied.push(describeEntry(entry)), entry.offset + 1);
    process.leadership = leadership ?? process.leadership;
    process.foreignClusters.push(...foreignClusters);
    this.safety.checkApplied(process.applied, fromOffset, process.leadership!.epoch);
    if (leadership?.ready) this.safety.checkReadyLeader(process, leadership.epoch);
  }

  #syncSoon(machine: Machine, process: Process): void {
    if (process.isDiskHung) return;
    const count = process.unsynced.length;
    this.clock.after(1 + this.random.below(this.weather.maxSyncMs), () =>
      this.#input(machine, process, () => {
        const synced = process.unsynced.splice(0, count);
        for (const write of synced) machine.disk = applyWrite(machine.disk, write);
        process.node.persisted(synced.at(-1)!.sequence);
        if (process.unsynced.length > 0) this.#syncSoon(machine, process);
      }),
    );
  }

  #setTimer(machine: Machine, process: Process): void {
    const atMs = process.node.nextDeadlineMs();
    if (atMs === process.timerAtMs) return;
    process.timerAtMs = atMs;
    if (atMs === null) return;
    this.clock.after(atMs - this.clock.nowMs, () => {
      if (process.timerAtMs !== atMs) return;
      process.timerAtMs = null;
      this.#input(machine, process, (nowMs) => process.node.tick(nowMs));
    });
  }

  #send(machine: Machine, process: Process, { requestId, address, timeoutMs, request }: OutgoingRequest): void {
    const [fromId, toId] = [machine.options.id, Number(address)];
    let isSettled = false;
    const settle = (outcome: Response | 'refused' | 'failed'): void => {
      if (isSettled) return;
      isSettled = true;
      this.#input(machine, process, (nowMs) => {
        if (typeof outcome === 'string') process.node.handleFailure(requestId, outcome, nowMs);
        else process.node.handleResponse(requestId, outcome, nowMs);
      });
    };
    const reply = (outcome: Parameters<typeof settle>[0]): void => this.#carry(toId, fromId, () => settle(outcome));

    this.clock.after(timeoutMs, () => settle('failed'));
    this.#carry(fromId, toId, () => {
      const target = this.machines.get(toId);
      const server = target?.process;
      if (!server) return reply('refused');
      const reset = (): void => reply('failed');
      const answer = (response: Response): void => {
        assert.ok(server.onExit.delete(reset), 'a token is answered once');
        this.safety.checkAnswer(target.disk, request, response);
        reply(response);
      };
      server.onExit.add(reset);
      this.#input(target, server, (nowMs) => server.node.handleRequest(request, answer, nowMs));
    });
  }

  #carry(fromId: number, toId: number, deliver: () => void): void {
    const { random, weather } = this;
    if (this.cuts.has(`${fromId}>${toId}`) || random.chance(weather.lossRate)) return;
    this.clock.after(1 + random.below(random.chance(weather.strayRate) ? 3000 : weather.maxDelayMs), deliver);
    if (random.chance(weather.duplicateRate)) this.clock.after(random.below(5000), deliver);
  }
}
