import type { Decision } from './controller.ts';
import type { MetadataImage } from './metadata-image.ts';

const BLOCK_SIZE = 1000;

export function decideProducerIdBlock({ nextProducerId }: MetadataImage): Decision<{ firstId: number; count: number }> {
  return {
    records: [{ kind: 'producer-ids', nextProducerId: nextProducerId + BLOCK_SIZE }],
    result: { firstId: nextProducerId, count: BLOCK_SIZE },
  };
}
