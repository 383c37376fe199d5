import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode, InitProducerId } from '@millrace/protocol';
import type { BuildOptions } from '@millrace/records';
import type { Address, Target } from '../target.ts';
import { expectProduced } from './produce-request.ts';
import { call, expectSuccess, type Topic } from './topic.ts';

/** Where Produce requests go: a broker's topic or the plain copy. */
export interface Destination {
  readonly target: Target;
  readonly topicName: string;
  readonly leaderOf: (partition: number) => Address;
  readonly newProducer: () => Promise<BuildOptions>;
  readonly checkResponse: (frame: Buffer) => void;
}

export function destinationOf({ target, name, leaders }: Topic): Destination {
  return {
    target,
    topicName: name,
    leaderOf: (partition) => leaders[partition]!,
    newProducer: () => newProducer(target),
    checkResponse: expectProduced,
  };
}

async function newProducer(target: Target, retries = 100): Promise<BuildOptions> {
  const response = await call(target, InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: 60_000 });
  // Kafka answers so until it has been given its first block of producer ids.
  if (response.errorCode === ErrorCode.CoordinatorLoadInProgress && retries > 0) {
    await sleep(50);
    return newProducer(target, retries - 1);
  }
  expectSuccess('InitProducerId', response);
  return { producerId: response.producerId, producerEpoch: response.producerEpoch };
}
