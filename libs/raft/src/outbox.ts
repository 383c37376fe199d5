import type { WriteQueue } from './log/write-queue.ts';
import type { Header, RequestBody, RequestFailure, Response, ResponseBody } from './messages.ts';
import type { OutgoingRequest, OutgoingResponse } from './ready.ts';

export type OnOutcome = (outcome: Response | RequestFailure) => void;

interface InFlight {
  readonly address: string;
  onOutcome: OnOutcome | undefined;
}

interface Held<Message> {
  readonly message: Message;
  readonly awaitedSequence: number;
}

/** Holds each message until the hard state behind it is durable, and remembers who waits for an answer. */
export class Outbox<Token> {
  readonly #writes: WriteQueue;
  readonly #header: () => Header;
  readonly #requests: Held<OutgoingRequest>[] = [];
  readonly #responses: Held<OutgoingResponse<Token>>[] = [];
  readonly #inFlight = new Map<number, InFlight>();
  #nextRequestId = 1;

  constructor(writes: WriteQueue, header: () => Header) {
    this.#writes = writes;
    this.#header = header;
  }

  request(address: string, body: RequestBody, timeoutMs: number, onOutcome?: OnOutcome): void {
    const requestId = this.#nextRequestId++;
    this.#inFlight.set(requestId, { address, onOutcome });
    this.#requests.push(this.#hold({ requestId, address, timeoutMs, request: { ...this.#header(), ...body } }));
  }

  respond(token: Token, body: ResponseBody): void {
    this.#responses.push(this.#hold({ token, response: { ...this.#header(), ...body } }));
  }

  find(requestId: number): InFlight | undefined {
    return this.#inFlight.get(requestId);
  }

  settle(requestId: number, outcome: Response | RequestFailure): void {
    const request = this.#inFlight.get(requestId);
    this.#inFlight.delete(requestId);
    request?.onOutcome?.(outcome);
  }

  /** A role that has ended must not hear of its requests again. */
  dropListeners(): void {
    for (const request of this.#inFlight.values()) request.onOutcome = undefined;
  }

  take(): { requests: OutgoingRequest[]; responses: OutgoingResponse<Token>[] } {
    return { requests: this.#release(this.#requests), responses: this.#release(this.#responses) };
  }

  #hold<Message>(message: Message): Held<Message> {
    return { message, awaitedSequence: this.#writes.hardStateSequence };
  }

  #release<Message>(queue: Held<Message>[]): Message[] {
    const count = queue.findLastIndex((held) => held.awaitedSequence <= this.#writes.durableSequence) + 1;
    return queue.splice(0, count).map((held) => held.message);
  }
}
