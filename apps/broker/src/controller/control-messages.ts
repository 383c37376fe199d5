// What nodes ask of the active controller. These APIs are Millrace's own, and only the controller listener has them.

import {
  array,
  boolean,
  bytes,
  defineApi,
  errorCode,
  errorMessage,
  int16,
  int32,
  int64,
  int8,
  string,
  uuid,
} from '@millrace/protocol';

const versions = { min: 0, max: 0, flexibleSince: 0 };

/** Carries any request to the active controller. Frames come without their size. */
export const Envelope = defineApi({
  key: 1100,
  name: 'ControllerEnvelope',
  versions,
  request: { frame: bytes() },
  response: {
    /** NotController promises that the request was not run. */
    errorCode: errorCode(),
    /** How far the controller had applied the metadata log when it answered. */
    metadataOffset: int64(),
    frame: bytes(),
  },
});

export const RegisterBroker = defineApi({
  key: 1101,
  name: 'RegisterBroker',
  versions,
  request: {
    nodeId: int32(),
    incarnationId: uuid(),
    /** The registration to replace, so that a delayed request of a dead process cannot oust its successor. */
    formerEpoch: int64(),
    rack: string().nullable(),
    endpoints: array({ listenerName: string(), host: string(), port: int32() }),
    directoryIds: array(uuid()),
  },
  response: { errorCode: errorCode(), errorMessage: errorMessage() },
});

/** Stands for the epoch of a broker that is not registered. */
export const NO_BROKER_EPOCH = -1;

/** What a heartbeat asks for, besides a longer session. */
export const BrokerWish = { Nothing: 0, Serve: 1, Leave: 2 } as const;

export const BrokerHeartbeat = defineApi({
  key: 1102,
  name: 'BrokerHeartbeat',
  versions,
  request: {
    brokerId: int32(),
    brokerEpoch: int64(),
    metadataOffset: int64(),
    wish: int8(),
    /** Partitions of which the broker may have lost acknowledged records. */
    lostWrites: array({ topicId: uuid(), index: int32() }),
  },
  response: {
    errorCode: errorCode(),
    /** The broker stays fenced only because its metadata was too old. */
    isBehind: boolean().default(false),
  },
});

/** A leader learns the outcome from the metadata alone: an item that was current gives a higher partition epoch. */
export const AlterIsr = defineApi({
  key: 1103,
  name: 'AlterIsr',
  versions,
  request: {
    brokerId: int32(),
    brokerEpoch: int64(),
    partitions: array({
      topicId: uuid(),
      index: int32(),
      leaderEpoch: int32(),
      partitionEpoch: int32(),
      isr: array({ brokerId: int32(), brokerEpoch: int64() }),
    }),
  },
  response: { errorCode: errorCode() },
});

export const AllocateProducerIds = defineApi({
  key: 1104,
  name: 'AllocateProducerIds',
  versions,
  request: {},
  response: {
    errorCode: errorCode(),
    errorMessage: errorMessage(),
    firstId: int64().default(0),
    count: int32().default(0),
  },
});

export const CreateOffsetsTopic = defineApi({
  key: 1105,
  name: 'CreateOffsetsTopic',
  versions,
  request: { numPartitions: int32(), replicationFactor: int16(), segmentBytes: int32() },
  response: { errorCode: errorCode(), errorMessage: errorMessage() },
});
