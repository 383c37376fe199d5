import {
  AlterPartitionReassignments,
  CreateTopics,
  ElectLeaders,
  ErrorCode,
  IncrementalAlterConfigs,
  ListPartitionReassignments,
  Metadata,
  type Api,
  type MetadataResponse,
  type RequestInput,
  type ResponseOf,
} from '@millrace/protocol';
import type { BrokerProcess } from '@millrace/testing';
import { expect } from 'vitest';
import { eventually, type Settings } from '../broker/client.ts';

export type PartitionState = MetadataResponse['topics'][number]['partitions'][number];

const RESOURCE_TYPES = { topic: 2, broker: 4 };
const OPERATIONS = { set: 0, delete: 1 };
const ELECTION_TYPES = { preferred: 0, unclean: 1 };

/** Admin requests through one broker, which outlive its restarts. Those about a partition mean the first. */
export class Admin {
  readonly #broker: BrokerProcess;

  constructor(broker: BrokerProcess) {
    this.#broker = broker;
  }

  async send<A extends Api>(api: A, version: number, request: RequestInput<A>): Promise<ResponseOf<A>> {
    const connection = await this.#broker.connect();
    return connection.send(api, version, request).finally(() => connection.close());
  }

  metadata(...names: string[]): Promise<MetadataResponse> {
    return this.send(Metadata, 12, { topics: names.map((name) => ({ name })), allowAutoTopicCreation: false });
  }

  async brokerIds(): Promise<number[]> {
    return sorted((await this.metadata()).brokers.map(({ nodeId }) => nodeId));
  }

  /** In order, and each with its ISR in order. */
  async partitions(name: string): Promise<PartitionState[]> {
    const { partitions } = (await this.metadata(name)).topics[0]!;
    return partitions
      .map((partition) => ({ ...partition, isrNodes: sorted(partition.isrNodes) }))
      .sort((left, right) => left.partitionIndex - right.partitionIndex);
  }

  async partition(name: string): Promise<PartitionState | undefined> {
    return (await this.partitions(name))[0];
  }

  async until(name: string, state: Partial<PartitionState>): Promise<void> {
    await eventually(async () => expect(await this.partition(name)).toMatchObject(state));
  }

  /** Takes the replicas of each partition. */
  async createTopic(name: string, replicas: readonly number[][], settings: Settings = {}): Promise<void> {
    const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value: String(value) }));
    const assignments = replicas.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
    const topic = { name, numPartitions: -1, replicationFactor: -1, assignments, configs };
    expect((await this.send(CreateTopics, 7, { topics: [topic] })).topics).toMatchObject([SUCCESS]);
  }

  /** The broker '' stands for all. Null removes a setting. */
  async configure(type: 'topic' | 'broker', resourceName: string, name: string, value: string | null): Promise<void> {
    const configs = [{ name, value, configOperation: value === null ? OPERATIONS.delete : OPERATIONS.set }];
    const resources = [{ resourceType: RESOURCE_TYPES[type], resourceName, configs }];
    const { responses } = await this.send(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    expect(responses).toMatchObject([SUCCESS]);
  }

  async elect(topic: string, type: 'preferred' | 'unclean', partitions = [0]): Promise<ErrorCode> {
    const request = { electionType: ELECTION_TYPES[type], topicPartitions: [{ topic, partitions }] };
    return (await this.send(ElectLeaders, 2, request)).replicaElectionResults[0]!.partitionResult[0]!.errorCode;
  }

  /** Null cancels. */
  async reassign(name: string, replicas: number[] | null): Promise<void> {
    const topics = [{ name, partitions: [{ partitionIndex: 0, replicas }] }];
    const { responses } = await this.send(AlterPartitionReassignments, 0, { topics });
    expect(responses).toMatchObject([{ partitions: [SUCCESS] }]);
  }

  async reassignment(name: string): Promise<object | undefined> {
    const { topics } = await this.send(ListPartitionReassignments, 0, { topics: [{ name, partitionIndexes: [0] }] });
    return topics[0]?.partitions[0];
  }
}

export const SUCCESS = { errorCode: ErrorCode.None };

function sorted(ids: readonly number[]): number[] {
  return ids.toSorted((left, right) => left - right);
}
