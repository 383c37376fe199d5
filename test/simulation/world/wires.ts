import type { Process } from './process.ts';
import type { World } from './world.ts';

/** What lies between the hosts. Nothing is ever lost: as with TCP, what cannot pass is sent again until it can. */
export class Wires {
  readonly sockets = new Set<Socket>();
  readonly #world: World;
  /** How many faults cut, or slow, each direction. */
  readonly #cuts = new Map<string, number>();
  readonly #slowHosts = new Map<string, number>();
  readonly #darkHosts = new Set<string>();
  #blocked: (() => void)[] = [];

  constructor(world: World) {
    this.#world = world;
  }

  /** Returns what mends it. */
  cut(from: string, to: string): () => void {
    const key = `${from}>${to}`;
    this.#cuts.set(key, (this.#cuts.get(key) ?? 0) + 1);
    return () => {
      this.#cuts.set(key, this.#cuts.get(key)! - 1);
      if (this.#cuts.get(key) === 0) this.#cuts.delete(key);
      this.#retransmit();
    };
  }

  slowDown(host: string, maxDelayMs: number): () => void {
    this.#slowHosts.set(host, maxDelayMs);
    return () => void this.#slowHosts.delete(host);
  }

  powerOff(host: string): void {
    this.#darkHosts.add(host);
    // Their peers learn of it only when they send something after the reboot.
    for (const socket of this.sockets) if (socket.process.host === host) socket.vanish();
  }

  powerOn(host: string): void {
    if (this.#darkHosts.delete(host)) this.#retransmit();
  }

  closeSocketsOf(process: Process): void {
    for (const socket of this.sockets) if (socket.process === process) socket.close();
  }

  carry(from: string, to: string, arrive: () => void): void {
    const maxDelayMs = Math.max(this.#slowHosts.get(from) ?? 2, this.#slowHosts.get(to) ?? 2);
    this.#world.after(this.#world.spread(0.2, maxDelayMs), () => {
      const isBlocked = this.#darkHosts.has(to) || (this.#cuts.size > 0 && this.#cuts.has(`${from}>${to}`));
      if (isBlocked) this.#blocked.push(() => this.carry(from, to, arrive));
      else arrive();
    });
  }

  #retransmit(): void {
    for (const retry of this.#blocked.splice(0)) this.#world.after(this.#world.spread(1, 400), retry);
  }
}

/** One end of a connection. What it sends arrives in order, also after it has closed. */
export class Socket {
  readonly process: Process;
  readonly remoteHost: string;
  onFrame: ((frame: Buffer) => void) | undefined;
  onClose: (() => void) | undefined;
  isOpen = true;
  readonly #wires: Wires;
  readonly #underWay: (() => void)[] = [];
  #peer: Socket | undefined;

  constructor(wires: Wires, process: Process, remoteHost: string) {
    this.#wires = wires;
    this.process = process;
    this.remoteHost = remoteHost;
    wires.sockets.add(this);
  }

  get isPaired(): boolean {
    return this.#peer !== undefined;
  }

  pairWith(process: Process): Socket {
    this.#peer = new Socket(this.#wires, process, this.process.host);
    this.#peer.#peer = this;
    return this.#peer;
  }

  send(frame: Buffer): void {
    if (!this.isOpen || !this.process.isAlive) return;
    this.transmit(() => {
      const peer = this.#peer!;
      if (peer.isOpen) peer.process.run(() => peer.isOpen && peer.onFrame?.(frame));
      else peer.transmit(() => this.reset());
    });
  }

  close(): void {
    if (!this.isOpen) return;
    this.vanish();
    this.transmit(() => this.#peer?.reset());
    this.process.soon(() => this.onClose?.());
  }

  /** Closes it from outside, so that only its process is told. */
  reset(): void {
    this.process.run(() => {
      if (!this.isOpen) return;
      this.vanish();
      this.onClose?.();
    });
  }

  vanish(): void {
    this.isOpen = false;
    this.#wires.sockets.delete(this);
  }

  transmit(arrive: () => void): void {
    if (this.#underWay.push(arrive) === 1) this.#carryFirst();
  }

  #carryFirst(): void {
    this.#wires.carry(this.process.host, this.remoteHost, () => {
      const arrive = this.#underWay.shift()!;
      if (this.#underWay.length > 0) this.#carryFirst();
      arrive();
    });
  }
}
