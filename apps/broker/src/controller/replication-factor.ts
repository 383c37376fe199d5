import { ErrorCode } from '@millrace/protocol';
import type { BrokerConfig } from '../config/index.ts';
import { refusal, type Refusal } from '../refusal.ts';
import type { MetadataImage } from './metadata-image.ts';

export const USE_DEFAULT = -1;

const MAX_AUTOMATIC_FACTOR = 3;

export function defaultReplicationFactor(image: MetadataImage, config: BrokerConfig): number {
  const configured = config.values['default.replication.factor'];
  if (configured !== USE_DEFAULT) return configured;
  return Math.min(MAX_AUTOMATIC_FACTOR, Math.max(1, config.expectedBrokerCount, image.brokers.size));
}

/** The refusal is retriable when the missing brokers are expected. */
export function checkReplicationFactor(
  image: MetadataImage,
  config: BrokerConfig,
  factor: number,
): Refusal | undefined {
  const { size } = image.brokers;
  if (factor > Math.max(size, config.expectedBrokerCount)) {
    return refusal(
      ErrorCode.InvalidReplicationFactor,
      `Replication factor ${factor} is larger than the number of brokers, ${size}. ` +
        `Ask for at most ${size}, or for -1 with default.replication.factor unset.`,
    );
  }
  if (factor > size) {
    return refusal(
      ErrorCode.NotEnoughReplicas,
      `${factor} replicas are needed, and only ${size} broker(s) have registered. Start the others, or set ` +
        `default.replication.factor and offsets.topic.replication.factor to at most ${size}.`,
    );
  }
  const isAnyRunning = [...image.brokers.values()].some(({ isFenced }) => !isFenced);
  return isAnyRunning ? undefined : refusal(ErrorCode.NotEnoughReplicas, 'No broker is running.');
}
