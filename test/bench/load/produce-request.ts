import { decodeResponse, Produce } from '@millrace/protocol';
import { crc32c, NO_PRODUCER_ID, type Batch } from '@millrace/records';
import { expectSuccess } from './topic.ts';
import { frameOf } from './wire.ts';

const VERSION = 9;
const CRC_AT = 17;
const CRC_COVERS_FROM = 21;
const BASE_SEQUENCE_AT = 53;

/** A Produce request, encoded once, that carries the same batch to each of its partitions. */
export class ProduceRequest {
  readonly #frame: Buffer;
  /** Views of the batches inside the frame, if they have sequences to patch. */
  readonly #sequenced: Buffer[] = [];

  constructor(topicName: string, partitions: readonly number[], batch: Batch, acks: number) {
    const partitionData = partitions.map((index) => ({ index, records: batch.bytes }));
    const topicData = [{ name: topicName, partitionData }];
    this.#frame = frameOf(Produce, VERSION, { transactionalId: null, acks, timeoutMs: 30_000, topicData });
    if (batch.producerId === NO_PRODUCER_ID) return;

    for (let end = 0; this.#sequenced.length < partitions.length;) {
      end = this.#frame.indexOf(batch.bytes, end) + batch.size;
      this.#sequenced.push(this.#frame.subarray(end - batch.size, end));
    }
  }

  /** Patches the frame in place, so the last use of it must have been answered. */
  frameAt(baseSequence: number): Buffer {
    let crc: number | undefined;
    for (const batch of this.#sequenced) {
      batch.writeInt32BE(baseSequence & 0x7fff_ffff, BASE_SEQUENCE_AT);
      batch.writeUInt32BE((crc ??= crc32c(batch.subarray(CRC_COVERS_FROM))), CRC_AT);
    }
    return this.#frame;
  }
}

export function expectProduced(frame: Buffer): void {
  const { responses } = decodeResponse(Produce, VERSION, frame).response;
  for (const partition of responses[0]!.partitionResponses) expectSuccess('Produce', partition);
}
