import { ErrorCode, errorName, Produce, type ProduceResponse } from '@millrace/protocol';
import { checkTopicName, isInternalTopic } from '../controller/topic-names.ts';
import { handle, type Call } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal, refusal, type Refusal } from '../refusal.ts';
import { appendFromClient, type BatchRefusal, type ClientAppend } from '../replication/client-append.ts';
import { NOT_LEADER, type Acks, type Appended, type Leadership } from '../replication/leadership.ts';
import { RefusedBatches, sequenceOf } from '../replication/refused-batches.ts';

type PartitionResponse = Omit<ProduceResponse['responses'][number]['partitionResponses'][number], 'currentLeader'>;

const ACKS = new Map<number, Acks>([
  [0, 'none'],
  [1, 'leader'],
  [-1, 'all'],
]);

const FIRST_VERSION_WITH_BATCHES = 3;
const FIRST_VERSION_WITH_STORAGE_ERRORS = 4;
const FIRST_VERSION_WITH_ZSTD = 7;
/** When a request has held the event loop this long, its other compressed batches go to a thread. */
const MAX_INLINE_MS = 20;

export const produce = handle(Produce, {
  maxVersion: 11,
  isPipelined: true,
  requires: ({ topicData }) => topicData.map(({ name }) => permission('write', { topic: name })),
  async answer(request, services, call) {
    const acks = ACKS.get(request.acks);
    const append: ClientAppend | undefined = acks && {
      acks,
      timeoutMs: request.timeoutMs,
      allowsZstd: call.version >= FIRST_VERSION_WITH_ZSTD,
      inlineUntilMs: services.clock.monotonicMs() + MAX_INLINE_MS,
      connection: call.connection,
    };
    const refusedBatches = RefusedBatches.of(call.connection, services.clock);
    const waits: Promise<void>[] = [];

    const responses = request.topicData.map(({ name, partitionData }) => {
      const topicRefusal = checkRequest(name, acks, call);
      const isValidName = services.metadata.topicsByName.has(name) || !checkTopicName(name);
      const partitionResponses = partitionData.map(({ index, records }) => {
        const response = unanswered(index);
        const found = services.partitions.leadershipOf(name, index);
        const leadership = typeof found === 'number' ? undefined : found;
        const sequenced = isValidName ? sequenceOf(name, index, records) : undefined;
        const finish = (result: Appended | BatchRefusal): void => {
          report(response, result, leadership, call);
          if (sequenced) refusedBatches.noteAnswer(sequenced, response.errorCode);
        };

        const refused = topicRefusal ?? (found === ErrorCode.UnknownTopicOrPartition ? UNKNOWN_PARTITION : undefined);
        const mayAppend = leadership && !(sequenced && refusedBatches.holdsBack(sequenced, leadership.partition.log));
        const outcome = refused ?? (mayAppend ? appendFromClient(leadership, records, append!, services) : NOT_LEADER);
        if (outcome instanceof Promise) waits.push(outcome.then(finish));
        else finish(outcome);
        return response;
      });
      return { name, partitionResponses };
    });

    await (waits.length === 1 ? waits[0] : Promise.all(waits));
    if (acks !== 'none') return { responses };

    // Closing is the only way to tell a producer that wants no answers that it should refresh its metadata.
    const failed = responses
      .flatMap((topic) => topic.partitionResponses)
      .find(({ errorCode }) => errorCode !== ErrorCode.None);
    if (failed) call.connection.close(`a write with acks=0 failed with ${errorName(failed.errorCode)}`);
    return undefined;
  },
});

const UNKNOWN_PARTITION = refusal(ErrorCode.UnknownTopicOrPartition, 'This broker has no such topic or partition.');

function checkRequest(topic: string, acks: Acks | undefined, { version }: Call): Refusal | undefined {
  if (version < FIRST_VERSION_WITH_BATCHES)
    return refusal(ErrorCode.UnsupportedVersion, 'Message sets are not supported.');
  if (!acks) return refusal(ErrorCode.InvalidRequiredAcks, 'acks must be 0, 1 or -1.');
  if (isInternalTopic(topic)) return refusal(ErrorCode.InvalidTopicException, `Clients may not write to ${topic}.`);
  return undefined;
}

function unanswered(index: number): PartitionResponse {
  const offsets = { baseOffset: -1, logAppendTimeMs: -1, logStartOffset: -1 };
  return { index, errorCode: ErrorCode.None, errorMessage: null, recordErrors: [], ...offsets };
}

function report(
  response: PartitionResponse,
  result: Appended | BatchRefusal,
  leadership: Leadership | undefined,
  { version }: Call,
): void {
  if (leadership) response.logStartOffset = leadership.partition.log.startOffset;
  if (!isRefusal(result)) {
    response.baseOffset = result.baseOffset;
    if (leadership?.config['message.timestamp.type'] === 'LogAppendTime')
      response.logAppendTimeMs = result.maxTimestamp;
    return;
  }
  const { errorCode, errorMessage, recordIndex } = result;
  const isUnknownToClient = errorCode === ErrorCode.KafkaStorageError && version < FIRST_VERSION_WITH_STORAGE_ERRORS;
  response.errorCode = isUnknownToClient ? ErrorCode.NotLeaderOrFollower : errorCode;
  response.errorMessage = errorMessage;
  if (recordIndex !== undefined)
    response.recordErrors = [{ batchIndex: recordIndex, batchIndexErrorMessage: errorMessage }];
}
