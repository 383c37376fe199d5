import { every, type Endpoint } from '@millrace/service';
import type { BrokerConfig } from '../../config/index.ts';
import { OWN_PROCESS, type CallerConnection } from '../../dispatch/handler.ts';
import type { Environment } from '../../environment.ts';
import { wasRefused } from '../../network/peer.ts';
import type { BrokerMetadata } from '../metadata-image.ts';

interface Session {
  readonly nodeId: number;
  readonly brokerEpoch: number;
  /** Where to probe. */
  readonly endpoint: Endpoint | undefined;
  readonly isOwnProcess: boolean;
  readonly timeoutMs: number;
  /** Aborted when the session is renewed or forgotten. */
  readonly ending: AbortController;
  silentMs: number;
  /** Where the broker's metadata stands while it is behind, and for how long it has stood there. */
  lag: { readonly offset: number; stillMs: number } | undefined;
  isSuspect: boolean;
  isProbing: boolean;
  wasRefused: boolean;
}

/** Silence is counted in ticks and not read off the clock, so a stall of this process counts as a single tick. */
const TICK_MS = 250;
/** The first may have been under way when the process died. */
const HEARTBEATS_TO_DISPROVE_REFUSAL = 2;

/** The active controller's knowledge of which brokers' processes run. */
export class Liveness {
  readonly #config: BrokerConfig;
  readonly #environment: Pick<Environment, 'clock' | 'network'>;
  readonly #onDeath: () => void;
  /** By broker id. */
  readonly #sessions = new Map<number, Session>();
  /** By broker id: the last registration whose address refused a probe, and its heartbeats since. */
  readonly #refusals = new Map<number, { readonly brokerEpoch: number; heartbeatCount: number }>();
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

  /** `lagOffset` is the broker's metadata offset, if that is behind. One that stands still for a session renews none. */
  heartbeatFrom(broker: BrokerMetadata, connection: CallerConnection, lagOffset: number | undefined): void {
    const refusal = this.#refusals.get(broker.nodeId);
    if (refusal?.brokerEpoch === broker.brokerEpoch) refusal.heartbeatCount++;

    const last = this.#sessions.get(broker.nodeId)?.lag;
    const stillMs = last && last.offset === lagOffset ? last.stillMs : 0;
    if (stillMs >= this.#config.values['broker.session.timeout.ms']) return;
    this.heardFrom(broker, connection);
    if (lagOffset !== undefined) this.#sessions.get(broker.nodeId)!.lag = { offset: lagOffset, stillMs };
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
      nodeId,
      brokerEpoch,
      // While this node starts, its own listeners are not bound yet.
      endpoint: nodeId === this.#config.nodeId ? undefined : endpoints[0],
      isOwnProcess,
      timeoutMs: Math.min(limitMs, this.#config.values['broker.session.timeout.ms']),
      ending: new AbortController(),
      silentMs: 0,
      lag: undefined,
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
      if (session.lag) session.lag.stillMs += TICK_MS;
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
    if (session.isProbing || isOver(session) || this.#hasOutlivedRefusal(session)) return;
    if (session.endpoint) void this.#probe(session, session.endpoint);
  }

  /** Then its advertised address does not lead to it from here, and only silence can tell that it has died. */
  #hasOutlivedRefusal({ nodeId, brokerEpoch }: Session): boolean {
    const refusal = this.#refusals.get(nodeId);
    return refusal?.brokerEpoch === brokerEpoch && refusal.heartbeatCount >= HEARTBEATS_TO_DISPROVE_REFUSAL;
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
    if (!session.wasRefused || signal.aborted) return;
    const { nodeId, brokerEpoch } = session;
    const isFirst = this.#refusals.get(nodeId)?.brokerEpoch !== brokerEpoch;
    if (isFirst) this.#refusals.set(nodeId, { brokerEpoch, heartbeatCount: 0 });
    this.#onDeath();
  }
}

function isOver(session: Session): boolean {
  return session.wasRefused || session.silentMs > session.timeoutMs;
}
