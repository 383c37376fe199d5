import { defineMessage, type MessageOf } from '../schema/define-message.ts';
import { array, bytes, int32, string } from '../schema/field-types.ts';

/** A consumer's metadata in JoinGroup, behind a version prefix. */
export const ConsumerProtocolSubscription = defineMessage({
  name: 'ConsumerProtocolSubscription',
  versions: { min: 0, max: 3 },
  forwardCompatible: true,
  fields: {
    topics: array(string()),
    userData: bytes().nullable().default(null),
    ownedPartitions: array({ topic: string(), partitions: array(int32()) }).since(1),
    generationId: int32().since(2, { default: -1 }),
    rackId: string().nullable().since(3, { default: null }),
  },
});

export type ConsumerProtocolSubscription = MessageOf<typeof ConsumerProtocolSubscription>;
