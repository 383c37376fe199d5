/** Where each field of a batch's header starts (KIP-98). Integers are big-endian. */
export const FieldAt = {
  baseOffset: 0,
  length: 8,
  partitionLeaderEpoch: 12,
  magic: 16,
  crc: 17,
  /** The CRC covers everything from here on, so a broker stamps offset and epoch without touching it. */
  attributes: 21,
  /** The low byte of the attributes, which holds all that are defined. */
  flags: 22,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

export const Attribute = {
  compression: 0x07,
  logAppendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
  deleteHorizon: 0x40,
} as const;

/** In the order of their ids in the attributes. */
export const COMPRESSIONS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

export const BATCH_HEADER_BYTES = 61;
/** The base offset and the length, which the length does not count. */
export const LOG_OVERHEAD_BYTES = 12;
export const MAGIC = 2;

export const NO_LEADER_EPOCH = -1;
export const NO_PRODUCER_EPOCH = -1;
export const NO_PRODUCER_ID = -1;
export const NO_SEQUENCE = -1;
export const NO_TIMESTAMP = -1;
/** The length of a null key or value. */
export const NULL_SIZE = -1;
