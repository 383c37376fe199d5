import { every, type Endpoint } from '@millrace/service';
import type { BrokerConfig } from '../../config/index.ts';
import { OWN_PROCESS, type CallerConnection } from '../../dispatch/handler.ts';
import type { Environment } from '../../environment.ts';
import { wasRefused } from '../../network/peer.ts';
import type { BrokerMetadata } from '../metadata-image.ts';

interface Session {
  readonly brokerEpoch: number;
  /** Where to probe. */
  readonly endpoint: Endpoint | undefined;
  readonly isOwnProcess: boolean;
  readonly timeoutMs: number;
  /** Aborted when the session is renewed or forgotten. */
  readonly ending: AbortController;
  silentMs: number;
  isSuspect: boolean;
  isProbing: boolean;
  wasRefused: boolean;
}

/** Silence is counted in ticks and not read off the clock, so a stall of this process counts as a single tick. */
const TICK_MS = 250;

/** The active controller's knowledge of which brokers' processes run. */
export class Liveness {
  readonly #config: BrokerConfig;
  readonly #environment: Pick<Environment, 'clock' | 'network'>;
  readonly #onDeath: () => void;
  /** By broker id. */
  readonly #sessions = new Map<number, Session>();
  #stopTicking: (() => void) | undefined;

  /** `onDeath` is called again at each tick, until the dead are forgotten. */
  constructor(config: BrokerConfig, environment: Pick<Environment, 'clock' | 'network'>, onDeath: () => void) {
    this.#config = config;
    this.#environment = environment;
    this.#onDeath = onDeath;
  }

  isAlive({ nodeId, brokerEpoch }: BrokerMetadata): boolean {
    const session = this.#sessions.get(nodeId);
    return session?.brokerEpoch === brokerEpoch && !isOver(session);
  }

  deadIds(): number[] {
    return [...this.#sessions].filter(([, session]) => isOver(session)).map(([nodeId]) => nodeId);
  }

  /** Starts the session of a broker that this controller has not heard from. */
  presumeAlive(broker: BrokerMetadata, limitMs = Infinity): void {
    this.#suspect(this.#begin(broker, false, limitMs));
  }

  heardFrom(broker: BrokerMetadata, connection: CallerConnection): void {
    const session = this.#begin(broker, connection === OWN_PROCESS, Infinity);
    if (session.isOwnProcess) return;
    if (connection.signal.aborted) return this.#suspect(session);
    const suspect = (): void => this.#suspect(session);
    connection.signal.addEventListener('abort', suspect);
    session.ending.signal.addEventListener('abort', () => connection.signal.removeEventListener('abort', suspect));
  }

  forget(nodeId: number): void {
    // Without a reason, each heartbeat would build an error with a stack trace.
    this.#sessions.get(nodeId)?.ending.abort('ended');
    this.#sessions.delete(nodeId);
  }

  clear(): void {
    for (const nodeId of this.#sessions.keys()) this.forget(nodeId);
    this.#rest();
  }

  #begin({ nodeId, brokerEpoch, endpoints }: BrokerMetadata, isOwnProcess: boolean, limitMs: number): Session {
    this.forget(nodeId);
    const session = {
      brokerEpoch,
      // While this node starts, its own listeners are not bound yet.
      endpoint: nodeId === this.#config.nodeId ? undefined : endpoints[0],
      isOwnProcess,
      timeoutMs: Math.min(limitMs, this.#config.values['broker.session.timeout.ms']),
      ending: new AbortController(),
      silentMs: 0,
      isSuspect: false,
      isProbing: false,
      wasRefused: false,
    };
    this.#sessions.set(nodeId, session);
    if (!isOwnProcess) this.#stopTicking ??= every(this.#environment.clock, TICK_MS, () => this.#tick());
    return session;
  }

  #tick(): void {
    const others = [...this.#sessions.values()].filter(({ isOwnProcess }) => !isOwnProcess);
    if (others.length === 0) return this.#rest();
    const overdueMs = this.#config.values['broker.heartbeat.interval.ms'] + TICK_MS;
    for (const session of others) {
      session.silentMs += TICK_MS;
      // A dying process may close its connections a moment before its listener, so one probe is not enough.
      if (session.isSuspect || session.silentMs > overdueMs) this.#suspect(session);
    }
    if (others.some(isOver)) this.#onDeath();
  }

  #rest(): void {
    this.#stopTicking?.();
    this.#stopTicking = undefined;
  }

  #suspect(session: Session): void {
    session.isSuspect = true;
    if (session.endpoint && !session.isProbing && !isOver(session)) void this.#probe(session, session.endpoint);
  }

  async #probe(session: Session, { host, port }: Endpoint): Promise<void> {
    const { signal } = session.ending;
    session.isProbing = true;
    try {
      const connection = await this.#environment.network.connect({ host, port }, signal);
      void connection.close();
    } catch (error) {
      session.wasRefused = wasRefused(error);
    }
    session.isProbing = false;
    if (session.wasRefused && !signal.aborted) this.#onDeath();
  }
}

function isOver(session: Session): boolean {
  return session.wasRefused || session.silentMs > session.timeoutMs;
}
