import { ErrorCode } from '@millrace/protocol';
import { refusal, type Refusal } from '../refusal.ts';

export const OFFSETS_TOPIC = '__consumer_offsets';

const INTERNAL_TOPICS = [OFFSETS_TOPIC, '__transaction_state'];
const RESERVED_NAMES = [...INTERNAL_TOPICS, '__cluster_metadata'];

/** With a partition number added, a folder's name stays within the 255 bytes that file systems allow. */
const MAX_NAME_LENGTH = 249;

export function isInternalTopic(name: string): boolean {
  return INTERNAL_TOPICS.includes(name);
}

/** Kafka's metric names cannot tell '.' from '_', so no two topics may differ only in those. */
export function collisionKey(name: string): string {
  return name.replaceAll('.', '_');
}

/** Takes in the names that collide with a reserved one, since such a topic would keep the broker's from being made. */
export function isReservedName(name: string): boolean {
  return RESERVED_NAMES.includes(collisionKey(name));
}

/** A name that passes is short enough to be quoted in a message. */
export function checkTopicName(name: string): Refusal | undefined {
  if (name === '') return invalidName('it is empty');
  if (name.length > MAX_NAME_LENGTH) return invalidName(`it is longer than ${MAX_NAME_LENGTH} characters`);
  if (name === '.' || name === '..') return invalidName(`'${name}' names a folder`);
  if (/[^\w.-]/.test(name)) return invalidName(`'${name}' may have only ASCII letters, digits, '.', '_' and '-'`);
  return undefined;
}

export function unknownTopic(name: string): Refusal {
  const subject = checkTopicName(name) ? 'The topic' : `Topic '${name}'`;
  return refusal(ErrorCode.UnknownTopicOrPartition, `${subject} does not exist.`);
}

function invalidName(reason: string): Refusal {
  return refusal(ErrorCode.InvalidTopicException, `Topic name is invalid: ${reason}.`);
}
