import { Batch, BATCH_HEADER_BYTES, NO_PRODUCER_ID } from '@millrace/records';
import type { PartitionLog } from '@millrace/log';

// A partition takes any sequence from a producer that it does not know. So if it refused a producer's first batch, say
// because it had no leader yet, and then took the second from the same pipeline, the two would change places. This
// remembers, for each connection, which batch has to come first.

const MAX_REMEMBERED = 10_000;

const firstSequences = new WeakMap<object, Map<string, number>>();

/** For a batch that its producer will send again. */
export function noteRefusal(connection: object, topic: string, index: number, records: Buffer | null): void {
  if (!records || records.length < BATCH_HEADER_BYTES) return;
  const batch = new Batch(records);
  if (batch.producerId === NO_PRODUCER_ID) return;
  const sequences = firstSequences.get(connection) ?? new Map<string, number>();
  firstSequences.set(connection, sequences);
  const key = keyOf(topic, index, batch);
  const isEarliest = batch.baseSequence < (sequences.get(key) ?? Infinity);
  if (isEarliest && sequences.size < MAX_REMEMBERED) sequences.set(key, batch.baseSequence);
}

export function overtakesRefused(connection: object, { id, contents }: PartitionLog, batch: Batch): boolean {
  const sequences = firstSequences.get(connection);
  if (!sequences?.size) return false;
  const key = keyOf(id.topic, id.partition, batch);
  if (!contents.producers.knows(batch.producerId)) return batch.baseSequence > (sequences.get(key) ?? Infinity);
  sequences.delete(key);
  return false;
}

function keyOf(topic: string, index: number, { producerId, producerEpoch }: Batch): string {
  return `${topic}:${index}:${producerId}:${producerEpoch}`;
}
