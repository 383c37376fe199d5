// The operations on a broker's record. Each moves the broker's partitions in the same change.

import { ErrorCode, type RequestOf } from '@millrace/protocol';
import type { BrokerConfig } from '../../config/index.ts';
import { refusal, type Refusal } from '../../refusal.ts';
import { NO_BROKER_EPOCH, type RegisterBroker } from '../control-messages.ts';
import type { Decision } from '../controller.ts';
import type { BrokerMetadata, MetadataImage, PartitionKey } from '../metadata-image.ts';
import type { MetadataRecord } from '../metadata-records.ts';
import { revisePartitions } from '../partitions/partition-rules.ts';

export interface RegistrationContext {
  readonly config: BrokerConfig;
  /** Higher than any that was ever given out. */
  readonly brokerEpoch: number;
  /** Whether the process that now has the id may still be running. */
  readonly isFormerAlive: boolean;
}

export function decideRegistration(
  image: MetadataImage,
  { formerEpoch, ...broker }: RequestOf<typeof RegisterBroker>,
  { config, brokerEpoch, isFormerAlive }: RegistrationContext,
): Decision<Refusal | undefined> {
  const { nodeId } = broker;
  const former = image.brokers.get(nodeId);
  if (former?.incarnationId === broker.incarnationId) return { records: [], result: undefined };
  if (formerEpoch !== (former?.brokerEpoch ?? NO_BROKER_EPOCH)) {
    return refused(ErrorCode.StaleBrokerEpoch, `Broker ${nodeId} has registered again meanwhile.`);
  }
  // A directory is locked, so whoever has one of the former's knows that it has stopped.
  const isKept = (directoryId: string): boolean => broker.directoryIds.includes(directoryId);
  if (former && isFormerAlive && !former.hasLeft && !former.directoryIds.some(isKept)) {
    const message = `Another running broker has the id ${nodeId}. Give each node its own node.id.`;
    return refused(ErrorCode.DuplicateBrokerRegistration, message);
  }

  const isWhole = former?.directoryIds.every(isKept) ?? false;
  const stranded = former && !isWhole ? lastCopyOn(image, nodeId) : undefined;
  if (stranded !== undefined) {
    // The directory may only be unmounted, and the record of who has the data cannot be had back.
    const message =
      `Broker ${nodeId} lacks one of its directories, and has the only complete copy of ${stranded}. Mount the ` +
      'directory, or give the data up by unregistering the broker.';
    return refused(ErrorCode.LogDirNotFound, message);
  }

  const record: BrokerMetadata = { kind: 'broker', ...broker, brokerEpoch, isFenced: true, hasLeft: false };
  const intent = isWhole ? {} : { ineligibleId: nodeId };
  return { records: [record, ...revisePartitions(image, config, [record], () => intent)], result: undefined };
}

/** `brokers` are the records to write, which may also say that a broker has left. */
export function decideFencing(
  image: MetadataImage,
  config: BrokerConfig,
  brokers: readonly BrokerMetadata[],
): MetadataRecord[] {
  const records = brokers.map((broker) => ({ ...broker, isFenced: true }));
  return [...records, ...revisePartitions(image, config, records)];
}

export function decideUnfencing(
  image: MetadataImage,
  config: BrokerConfig,
  broker: BrokerMetadata,
  lostWrites: readonly PartitionKey[],
): MetadataRecord[] {
  const record = { ...broker, isFenced: false };
  const damaged = new Set(lostWrites.map((key) => image.partition(key)));
  const partitions = revisePartitions(image, config, [record], (partition) => {
    // When no other replica is known to be better, waiting for one gains nothing.
    const hasRival = partition.isr.length > 0 || partition.elr.length > 1;
    return damaged.has(partition) && hasRival ? { ineligibleId: broker.nodeId } : {};
  });
  return [record, ...partitions];
}

export function decideUnregistration(
  image: MetadataImage,
  config: BrokerConfig,
  nodeId: number,
): Decision<Refusal | undefined> {
  const broker = image.brokers.get(nodeId);
  if (!broker) return refused(ErrorCode.BrokerIdNotRegistered, `Broker ${nodeId} is not registered.`);
  if (!broker.isFenced) return refused(ErrorCode.InvalidRequest, `Broker ${nodeId} is running. Stop it first.`);
  const partitions = revisePartitions(image, config, [broker], () => ({ ineligibleId: nodeId }));
  return { records: [{ kind: 'broker-removed', nodeId }, ...partitions], result: undefined };
}

/** Names a partition for which no other broker could be elected. */
function lastCopyOn(image: MetadataImage, nodeId: number): string | undefined {
  for (const { name, partitions } of image.topicsById.values()) {
    const partition = partitions.find(({ isr, elr }) => isr.length + elr.length === 1 && (isr[0] ?? elr[0]) === nodeId);
    if (partition) return `${name}-${partition.index}`;
  }
  return undefined;
}

function refused(errorCode: ErrorCode, message: string): Decision<Refusal> {
  return { records: [], result: refusal(errorCode, message) };
}
