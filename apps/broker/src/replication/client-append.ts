import { ErrorCode } from '@millrace/protocol';
import { Batch, BATCH_HEADER_BYTES, type BatchFault, type BatchRules, type Compression } from '@millrace/records';
import type { TopicConfig } from '../config/index.ts';
import type { CallerConnection } from '../dispatch/handler.ts';
import { refusal, type Refusal } from '../refusal.ts';
import type { Services } from '../services.ts';
import type { Acks, Appended, Leadership } from './leadership.ts';

export interface BatchRefusal extends Refusal {
  readonly recordIndex?: number;
}

export interface ClientAppend {
  readonly acks: Acks;
  readonly timeoutMs: number;
  readonly allowsZstd: boolean;
  readonly inlineUntilMs: number;
  readonly connection: CallerConnection;
}

type Outcome = BatchRefusal | Promise<Appended | BatchRefusal>;

const FAULT_CODES: Record<BatchFault['kind'], ErrorCode> = {
  corrupt: ErrorCode.CorruptMessage,
  invalid: ErrorCode.InvalidRecord,
  'unsupported-compression': ErrorCode.UnsupportedCompressionType,
  'too-large': ErrorCode.MessageTooLarge,
  'bad-timestamp': ErrorCode.InvalidTimestamp,
};

/** Checks a producer's bytes against the topic's rules, and appends them. */
export function appendFromClient(
  leadership: Leadership,
  records: Buffer | null,
  request: ClientAppend,
  { inspector, clock, config }: Pick<Services, 'inspector' | 'clock' | 'config'>,
): Outcome {
  if (records === null) return refusal(ErrorCode.InvalidRecord, 'The records are null.');
  const early = checkSize(records.length, leadership.config) ?? checkFlags(records, request);
  if (early) return early;

  const nowMs = clock.now();
  const rules = rulesOf(leadership.config, nowMs, config.values['message.max.decompressed.bytes']);
  const append = (checked: Batch | BatchFault): Outcome => {
    if (!(checked instanceof Batch))
      return { ...refusal(FAULT_CODES[checked.kind], checked.message), recordIndex: checked.recordIndex };
    if (rules.logAppendTime) checked.setLogAppendTime(nowMs);
    return checkSize(checked.size, leadership.config) ?? leadership.append(checked, request.acks, request.timeoutMs);
  };

  const checked = inspector.prepare(records, rules, storedCompression(leadership.config), request);
  if (!(checked instanceof Promise)) return append(checked);
  // The append's reaction comes first, so it has its place in the log before the next request starts.
  const outcome = checked.then(append);
  request.connection.holdUntil(checked);
  return outcome;
}

function checkSize(size: number, config: TopicConfig): Refusal | undefined {
  const { 'max.message.bytes': maxMessageBytes, 'segment.bytes': segmentBytes } = config;
  if (size > maxMessageBytes) {
    return refusal(
      ErrorCode.MessageTooLarge,
      `The batch has ${size} bytes, and max.message.bytes is ${maxMessageBytes}.`,
    );
  }
  if (size > segmentBytes) {
    return refusal(ErrorCode.RecordListTooLarge, `The batch has ${size} bytes, and segment.bytes is ${segmentBytes}.`);
  }
  return undefined;
}

/** Bytes that are no batch at all pass here, and get their verdict from the full check. */
function checkFlags(records: Buffer, { allowsZstd }: ClientAppend): Refusal | undefined {
  const batch = new Batch(records);
  if (records.length < BATCH_HEADER_BYTES || !batch.hasPlausibleHeader) return undefined;
  if (batch.isTransactional) return refusal(ErrorCode.InvalidRecord, 'This broker does not support transactions.');
  if (!allowsZstd && batch.uses('zstd')) {
    return refusal(ErrorCode.UnsupportedCompressionType, 'zstd needs version 7 of Produce, or a later one.');
  }
  return undefined;
}

function rulesOf(config: TopicConfig, nowMs: number, maxDecompressedBytes: number): BatchRules {
  return {
    maxDecompressedBytes,
    requireKeys: config['cleanup.policy'].includes('compact'),
    minTimestamp: nowMs - config['message.timestamp.before.max.ms'],
    maxTimestamp: nowMs + config['message.timestamp.after.max.ms'],
    logAppendTime: config['message.timestamp.type'] === 'LogAppendTime',
  };
}

function storedCompression({ 'compression.type': type }: TopicConfig): Compression | undefined {
  if (type === 'producer') return undefined;
  return type === 'uncompressed' ? 'none' : type;
}
