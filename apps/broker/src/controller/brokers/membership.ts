import { ErrorCode, type RequestOf, type ResponseInput } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import type { CallerConnection } from '../../dispatch/handler.ts';
import type { Refusal } from '../../refusal.ts';
import { BrokerWish, type BrokerHeartbeat, type RegisterBroker } from '../control-messages.ts';
import type { ControllerOptions, Operation } from '../controller.ts';
import type { BrokerMetadata } from '../metadata-image.ts';
import type { MetadataRecord } from '../metadata-records.ts';
import { Liveness } from './liveness.ts';
import { decideFencing, decideRegistration, decideUnfencing } from './registration.ts';

type Heartbeat = RequestOf<typeof BrokerHeartbeat>;
type Change = <Result>(operation: Operation<Result>) => Promise<Result | Refusal>;

const MIN_PREVIOUS_LEADER_TIMEOUT_MS = 900;
const ELECTION_ALLOWANCE_MS = 1000;

/** The controller's side of brokers' sessions: it registers, fences and unfences them. */
export class Membership {
  readonly #options: ControllerOptions;
  readonly #change: Change;
  readonly #liveness: Liveness;
  /** How far each fenced broker must have read the metadata. A heartbeat from before its fencing falls short. */
  readonly #catchUpOffsets = new Map<number, number>();
  /** Undefined unless this controller is active. */
  #startOffset: number | undefined;
  #isFencing = false;

  constructor(options: ControllerOptions, change: Change) {
    this.#options = options;
    this.#change = change;
    this.#liveness = new Liveness(options.config, options.environment, () => void this.#fenceTheDead());
  }

  start(previousLeaderId: number | undefined): void {
    const { config, feed } = this.#options;
    this.#startOffset = feed.offset;
    for (const broker of feed.image.brokers.values()) {
      const hasLed = broker.nodeId === previousLeaderId && broker.nodeId !== config.nodeId;
      if (!broker.isFenced) this.#liveness.presumeAlive(broker, hasLed ? previousLeaderTimeoutMs(config) : undefined);
    }
  }

  stop(): void {
    this.#startOffset = undefined;
    this.#catchUpOffsets.clear();
    this.#liveness.clear();
  }

  /** Takes note of a committed record. Invariant: every unfenced broker has a session, which can end. */
  follow(broker: BrokerMetadata): void {
    if (broker.isFenced) this.#catchUpOffsets.set(broker.nodeId, this.#options.feed.offset);
    else if (!this.#liveness.isAlive(broker)) this.#liveness.presumeAlive(broker);
  }

  async register(
    request: RequestOf<typeof RegisterBroker>,
    connection: CallerConnection,
  ): Promise<Refusal | undefined> {
    const { config, feed } = this.#options;
    const refused = await this.#change((image) => {
      const former = image.brokers.get(request.nodeId);
      const isFormerAlive = former !== undefined && this.#liveness.isAlive(former);
      return decideRegistration(image, request, { config, brokerEpoch: feed.offset + 1, isFormerAlive });
    });
    const broker = feed.image.brokers.get(request.nodeId);
    if (this.#startOffset !== undefined && broker?.incarnationId === request.incarnationId) {
      this.#liveness.heardFrom(broker, connection);
    }
    return refused;
  }

  /** Answers without waiting for the log, so that a slow commit holds up no heartbeat. */
  heartbeat(heartbeat: Heartbeat, connection: CallerConnection): ResponseInput<typeof BrokerHeartbeat> {
    if (this.#startOffset === undefined) return { errorCode: ErrorCode.NotController };
    const broker = this.#senderOf(heartbeat);
    if (!broker) return { errorCode: ErrorCode.StaleBrokerEpoch };
    const { metadataOffset } = heartbeat;
    const lagOffset = metadataOffset < this.#options.feed.offset ? metadataOffset : undefined;
    this.#liveness.heartbeatFrom(broker, connection, lagOffset);

    if (this.#isDue(heartbeat, broker))
      void this.#change(() => ({ records: this.#grant(heartbeat), result: undefined }));
    return { isBehind: heartbeat.wish === BrokerWish.Serve && broker.isFenced && !this.#hasCaughtUp(heartbeat) };
  }

  #senderOf({ brokerId, brokerEpoch }: Heartbeat): BrokerMetadata | undefined {
    const broker = this.#options.feed.image.brokers.get(brokerId);
    return broker?.brokerEpoch === brokerEpoch ? broker : undefined;
  }

  #hasCaughtUp({ brokerId, metadataOffset }: Heartbeat): boolean {
    return metadataOffset >= (this.#catchUpOffsets.get(brokerId) ?? this.#startOffset ?? Infinity);
  }

  #isDue(heartbeat: Heartbeat, { isFenced, hasLeft }: BrokerMetadata): boolean {
    if (hasLeft) return false;
    if (heartbeat.wish === BrokerWish.Leave) return true;
    return heartbeat.wish === BrokerWish.Serve && isFenced && this.#hasCaughtUp(heartbeat);
  }

  /** Looks again, since other changes may have come first. */
  #grant(heartbeat: Heartbeat): MetadataRecord[] {
    const { config, feed } = this.#options;
    const broker = this.#senderOf(heartbeat);
    if (!broker || !this.#isDue(heartbeat, broker)) return [];
    if (heartbeat.wish === BrokerWish.Leave) return decideFencing(feed.image, config, [{ ...broker, hasLeft: true }]);
    return this.#liveness.isAlive(broker) ? decideUnfencing(feed.image, config, broker, heartbeat.lostWrites) : [];
  }

  async #fenceTheDead(): Promise<void> {
    if (this.#isFencing) return;
    this.#isFencing = true;
    const { config, environment } = this.#options;
    await this.#change((image) => {
      const dead = this.#liveness.deadIds().flatMap((nodeId) => {
        const broker = image.brokers.get(nodeId);
        if (broker?.isFenced === false) return broker;
        this.#liveness.forget(nodeId);
        return [];
      });
      if (dead.length === 0) return { records: [], result: undefined };
      environment.logger.warn({ brokerIds: dead.map(({ nodeId }) => nodeId) }, 'Fencing brokers that do not respond');
      return { records: decideFencing(image, config, dead), result: undefined };
    });
    this.#isFencing = false;
  }
}

/**
 * Its silence is most likely why there was an election, so it gets what is left of its session. If it lives, it
 * heartbeats as soon as it hears the result.
 */
function previousLeaderTimeoutMs({ values }: BrokerConfig): number {
  const spentMs = values['controller.quorum.fetch.timeout.ms'] + ELECTION_ALLOWANCE_MS;
  return Math.max(MIN_PREVIOUS_LEADER_TIMEOUT_MS, values['broker.session.timeout.ms'] - spentMs);
}
