import type { FetchRequest, FetchSnapshotRequest, Header, ResponseBody } from '../messages.ts';
import type { Replica } from '../replica.ts';
import { isVoter } from '../voters.ts';
import type { Progress, ProgressTable } from './progress.ts';

interface ParkedFetch {
  readonly request: Header & FetchRequest;
  readonly progress: Progress;
  readonly token: unknown;
  readonly deadlineMs: number;
}

/** Answers Fetch and FetchSnapshot for a leader. */
export class FetchServer {
  readonly #replica: Replica;
  readonly #progress: ProgressTable;
  #parked: ParkedFetch[] = [];

  constructor(replica: Replica, progress: ProgressTable) {
    this.#replica = replica;
    this.#progress = progress;
  }

  /** A fetch that matches is always parked, and null returned: it may itself move the commit offset that it is told. */
  serve(request: Header & (FetchRequest | FetchSnapshotRequest), token: unknown): ResponseBody | null {
    const { log, nowMs, tuning } = this.#replica;
    const progress = this.#progress.recordContact(request.from);
    if (request.kind === 'fetch-snapshot') return chunkFor(request, progress);
    if (!log.contains(request)) return this.#correct(request, progress);

    this.#progress.recordMatch(progress, request.endOffset);
    this.#parked.push({
      request,
      progress,
      token,
      deadlineMs: nowMs + Math.min(request.maxWaitMs, tuning.fetchMaxWaitMs),
    });
    return null;
  }

  flush(): void {
    this.#parked = this.#parked.filter((fetch) => {
      const answer = this.#answerIfDue(fetch);
      if (answer) this.#replica.outbox.respond(fetch.token, answer);
      return !answer;
    });
  }

  nextDeadlineMs(): number {
    return this.#parked.reduce((earliest, { deadlineMs }) => Math.min(earliest, deadlineMs), Infinity);
  }

  refuseParked(): void {
    for (const { token } of this.#parked.splice(0)) {
      this.#replica.outbox.respond(token, { kind: 'refused', reason: 'not-leader' });
    }
  }

  #answerIfDue({ request, progress, deadlineMs }: ParkedFetch): ResponseBody | null {
    const { log, nowMs, tuning } = this.#replica;
    if (!log.contains(request)) return this.#correct(request, progress);
    // Until the first entry commits the cluster may yet form anew under another id, which would strand an observer.
    const mayRead = log.commitOffset > 0 || isVoter(log.voters, request.from);
    const entries = mayRead ? log.read(request.endOffset, tuning.maxBytes) : [];
    const hasNews = entries.length > 0 || log.commitOffset > request.commitOffset;
    return hasNews || nowMs >= deadlineMs ? { kind: 'entries', entries, commitOffset: log.commitOffset } : null;
  }

  #correct({ endOffset, lastEpoch }: FetchRequest, progress: Progress): ResponseBody {
    const { log } = this.#replica;
    if (!log.snapshot || (endOffset > log.startOffset && lastEpoch >= log.snapshot.epoch)) {
      return { kind: 'diverging', ...log.endOfEpoch(lastEpoch) };
    }
    progress.snapshot = log.snapshot;
    const { chunks, ...snapshot } = log.snapshot;
    return { kind: 'snapshot', snapshot, chunkCount: chunks.length };
  }
}

function chunkFor({ snapshotEndOffset, chunkIndex }: FetchSnapshotRequest, { snapshot }: Progress): ResponseBody {
  const chunk = snapshot?.endOffset === snapshotEndOffset ? snapshot.chunks[chunkIndex] : undefined;
  return chunk ? { kind: 'chunk', chunk } : { kind: 'refused', reason: 'snapshot-not-found' };
}
