import { FieldAt } from './batch-layout.ts';
import { crc32cOfRange } from './crc32c.ts';
import { readInt32, writeInt32 } from './integers.ts';

/** Whether the batch from `start` to `end` has the CRC that its header states. */
export function matchesCrc(bytes: Buffer, start: number, end: number): boolean {
  return readInt32(bytes, start + FieldAt.crc) === (crc32cOfRange(bytes, start + FieldAt.attributes, end) | 0);
}

export function writeCrc(batchBytes: Buffer): void {
  writeInt32(batchBytes, FieldAt.crc, crc32cOfRange(batchBytes, FieldAt.attributes, batchBytes.length));
}
