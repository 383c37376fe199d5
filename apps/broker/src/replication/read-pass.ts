import { readLog, warmLog, type EpochEnd, type LogRead, type PartitionLog } from '@millrace/log';
import type { ErrorCode, Fetch, FetchRequest, ResponseInput } from '@millrace/protocol';
import type { Clock } from '@millrace/service';
import type { Leadership } from './leadership.ts';

// What the fetches of consumers and of followers have in common.

export type TopicResponse = ResponseInput<typeof Fetch>['responses'][number];
export type PartitionResponse = TopicResponse['partitions'][number];
export type PartitionRequest = FetchRequest['topics'][number]['partitions'][number];

/** Never null, which librdkafka cannot parse. */
export const NO_RECORDS = Buffer.alloc(0);

/** One pass over the partitions of a fetch, which share its byte limit. */
export class ReadPass {
  /** Loads of cold pages, for the partitions that gave nothing because of them. */
  readonly warming: Promise<void>[] = [];
  readonly #skipsWarming: boolean;
  readonly #nowMs: number;
  #remainingBytes: number;
  #isFirstRead = true;

  constructor(maxBytes: number, skipsWarming: boolean, clock: Clock) {
    this.#remainingBytes = maxBytes;
    this.#skipsWarming = skipsWarming;
    this.#nowMs = clock.now();
  }

  /** Only the first partition with records may exceed the limits, by one batch (KIP-74). */
  read(
    { contents }: PartitionLog,
    wanted: PartitionRequest,
    endOffset: number,
    keepsEmptyBatches: boolean,
  ): LogRead | undefined {
    const { fetchOffset: offset, partitionMaxBytes } = wanted;
    const maxBytes = Math.max(Math.min(partitionMaxBytes, this.#remainingBytes), 0);
    if (offset >= endOffset || (maxBytes === 0 && !this.#isFirstRead)) return undefined;

    const warming = this.#skipsWarming ? undefined : warmLog(contents, offset, maxBytes, this.#nowMs);
    if (warming) {
      this.warming.push(warming);
      this.#remainingBytes -= Math.min(maxBytes, contents.size);
      this.#isFirstRead = false;
      return undefined;
    }

    const read = readLog(contents, {
      offset,
      endOffset,
      maxBytes,
      atLeastOneBatch: this.#isFirstRead,
      keepsEmptyBatches,
    });
    this.#remainingBytes -= read?.region.length ?? 0;
    if (read?.hasRecords) this.#isFirstRead = false;
    return read;
  }
}

export function refusedPartition(partitionIndex: number, errorCode: ErrorCode, logStartOffset = -1): PartitionResponse {
  return {
    partitionIndex,
    errorCode,
    highWatermark: -1,
    logStartOffset,
    abortedTransactions: null,
    records: NO_RECORDS,
  };
}

/** Where the reader's copy of the log stops agreeing with the leader's, if it does (KIP-595). */
export function divergenceOf(
  leadership: Leadership,
  { lastFetchedEpoch, fetchOffset }: PartitionRequest,
): EpochEnd | undefined {
  if (lastFetchedEpoch < 0 || lastFetchedEpoch > leadership.epoch) return undefined;
  const end = leadership.endOfEpoch(lastFetchedEpoch);
  return end.epoch < lastFetchedEpoch || end.endOffset < fetchOffset ? end : undefined;
}
