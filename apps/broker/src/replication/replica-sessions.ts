import { ErrorCode, type Fetch, type FetchRequest, type ResponseInput } from '@millrace/protocol';
import { ReplicaSession, type SessionContext } from './replica-session.ts';

/** Answers the fetches of followers. Each broker has one session, which bounds their memory (KIP-227). */
export class ReplicaSessions {
  readonly #context: SessionContext;
  readonly #sessions = new Map<number, ReplicaSession>();
  #lastSessionId = 0;

  constructor(context: SessionContext) {
    this.#context = context;
  }

  async answer(request: FetchRequest): Promise<ResponseInput<typeof Fetch>> {
    const { replicaId, replicaEpoch } = request.replicaState;
    if (this.#context.metadata.brokers.get(replicaId)?.brokerEpoch !== replicaEpoch)
      return refused(ErrorCode.StaleBrokerEpoch);

    if (request.sessionEpoch <= 0) {
      this.#sessions.get(replicaId)?.close();
      this.#lastSessionId = (this.#lastSessionId % 0x7fff_ffff) + 1;
      this.#sessions.set(replicaId, new ReplicaSession(this.#lastSessionId, request.replicaState, this.#context));
    }
    const session = this.#sessions.get(replicaId);
    if (!session || (request.sessionEpoch > 0 && session.id !== request.sessionId))
      return refused(ErrorCode.FetchSessionIdNotFound);
    if (!session.begin(Math.max(request.sessionEpoch, 0))) return refused(ErrorCode.InvalidFetchSessionEpoch);
    return { sessionId: session.id, responses: await session.fetch(request) };
  }

  /** Call it after a change of the metadata, which may have mended, or broken, any partition of a session. */
  refresh(): void {
    for (const session of this.#sessions.values()) session.refresh();
  }

  close(): void {
    for (const session of this.#sessions.values()) session.close();
  }
}

function refused(errorCode: ErrorCode): ResponseInput<typeof Fetch> {
  return { errorCode, responses: [] };
}
