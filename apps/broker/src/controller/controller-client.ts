import {
  ConnectionError,
  decodeRequestHeader,
  decodeResponse,
  encodeRequest,
  ErrorCode,
  MalformedMessageError,
  SIZE_PREFIX_BYTES,
  type Api,
  type Chunk,
  type RequestInput,
  type ResponseOf,
} from '@millrace/protocol';
import type { RequestDispatcher } from '../dispatch/dispatcher.ts';
import { OWN_PROCESS, type CallerConnection } from '../dispatch/handler.ts';
import { Peer, wasRefused, type CallOptions } from '../network/peer.ts';
import { Envelope } from './control-messages.ts';
import { leadsLog, type ControllerOptions } from './controller.ts';

type Reply = ResponseOf<typeof Envelope>;

interface Wait {
  readonly endsWithLeader: boolean;
  giveUp(): void;
}

const RETRY_MS = 50;
const NOT_RUN: Reply = { errorCode: ErrorCode.NotController, metadataOffset: 0, frame: Buffer.alloc(0) };

/** Runs requests on the active controller, wherever that is. */
export class ControllerClient {
  readonly #options: ControllerOptions;
  readonly #waits = new Set<Wait>();
  readonly #stopListening: () => void;
  #dispatcher: RequestDispatcher | undefined;
  #peer: Peer | undefined;
  #isClosed = false;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#stopListening = options.feed.onLeaderChange(() => this.#giveUp(({ endsWithLeader }) => endsWithLeader));
  }

  /** Whether this node is the active controller. */
  get isLocal(): boolean {
    return leadsLog(this.#options);
  }

  /** Takes the dispatcher of this node's controller listener. */
  useLocally(dispatcher: RequestDispatcher): void {
    this.#dispatcher = dispatcher;
  }

  /**
   * Resolves once this node's image shows all that the controller's did at its answer. Undefined means that no answer
   * came in time, or before the controller changed; the request may have been carried out all the same.
   */
  async call<A extends Api>(
    api: A,
    request: RequestInput<A>,
    options: CallOptions,
  ): Promise<ResponseOf<A> | undefined> {
    const { timeoutMs, version = api.versions.max } = options;
    const { environment, log, feed } = this.#options;
    const deadlineMs = environment.clock.monotonicMs() + timeoutMs;
    const remainingMs = (): number => deadlineMs - environment.clock.monotonicMs();
    const frame = frameOf(encodeRequest(api, version, { correlationId: 0, clientId: null }, request));

    while (!this.#isClosed && remainingMs() > 0) {
      const reply = log.leader
        ? await this.#wait(remainingMs(), true, () => this.#send(frame, remainingMs()))
        : NOT_RUN;
      if (!reply) return undefined;
      if (reply.errorCode === ErrorCode.None) {
        const { response } = decodeResponse(api, version, reply.frame);
        return this.#wait(remainingMs(), false, () => feed.whenApplied(reply.metadataOffset).then(() => response));
      }
      await this.#wait(Math.min(remainingMs(), log.leader ? RETRY_MS : Infinity), true);
    }
    return undefined;
  }

  /** The controller's end of a call. */
  async runHere(frame: Buffer, connection: CallerConnection): Promise<Reply> {
    if (!this.isLocal || !this.#dispatcher) return NOT_RUN;
    if (decodeRequestHeader(frame).apiKey === Envelope.key)
      throw new MalformedMessageError('An envelope holds another.');
    const chunks = await this.#dispatcher.dispatch(frame, connection);
    return { errorCode: ErrorCode.None, metadataOffset: this.#options.feed.offset, frame: frameOf(chunks ?? []) };
  }

  close(): void {
    this.#isClosed = true;
    this.#stopListening();
    this.#giveUp(() => true);
  }

  async #send(frame: Buffer, timeoutMs: number): Promise<Reply | undefined> {
    if (this.isLocal) return this.runHere(frame, OWN_PROCESS);
    const { environment, log } = this.#options;
    const address = log.leader?.address;
    if (!address) return NOT_RUN;
    try {
      return await (this.#peer ??= new Peer(address, environment)).call(Envelope, { frame }, { timeoutMs });
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      return wasRefused(error) ? NOT_RUN : undefined;
    }
  }

  /** Gives the result of the work, or undefined when the wait ends first. */
  #wait<Result>(timeoutMs: number, endsWithLeader: boolean, work?: () => Promise<Result>): Promise<Result | undefined> {
    if (this.#isClosed) return Promise.resolve(undefined);
    const { clock } = this.#options.environment;
    return new Promise((resolve, reject) => {
      const end = (): void => {
        cancelTimer();
        this.#waits.delete(wait);
      };
      const finish = (result?: Result): void => (end(), resolve(result));
      const wait = { endsWithLeader, giveUp: () => finish() };
      const cancelTimer = clock.after(timeoutMs, wait.giveUp);
      this.#waits.add(wait);
      work?.().then(finish, (error: unknown) => (end(), reject(error)));
    });
  }

  #giveUp(isOver: (wait: Wait) => boolean): void {
    for (const wait of this.#waits) if (isOver(wait)) wait.giveUp();
    this.#peer?.disconnect();
    this.#peer = undefined;
  }
}

/** No API of the controller sends file regions. */
function frameOf(chunks: readonly Chunk[]): Buffer {
  return Buffer.concat(chunks as Buffer[]).subarray(SIZE_PREFIX_BYTES);
}
