import { decodeResponse, encodeResponse, SIZE_PREFIX_BYTES } from '@millrace/protocol';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RAFT_APIS, toResponse } from './raft-apis.ts';

const record = (fields) => fc.record(fields, { noNullPrototype: true });
const ofKind = (kind, fields) => record({ kind: fc.constant(kind), ...fields });
const [id, epoch, offset, text] = [fc.nat(), fc.nat(), fc.maxSafeNat(), fc.string()];
const bytes = fc.uint8Array().map((array) => Buffer.from(array));
const membership = { clusterId: text, voters: fc.array(record({ id, directoryId: fc.option(text), address: text })) };
const entry = fc.oneof(
  ofKind('data', { offset, epoch, data: bytes }),
  ofKind('leader', { offset, epoch, leaderId: id }),
  ofKind('voters', { offset, epoch, ...membership }),
);
const header = {
  clusterId: fc.option(text),
  from: record({ id, directoryId: text }),
  epoch,
  leader: fc.option(record({ id, address: text })),
};
const response = fc.oneof(
  ofKind('vote', { ...header, granted: fc.boolean() }),
  ofKind('entries', { ...header, entries: fc.array(entry), commitOffset: offset }),
  ofKind('diverging', { ...header, endOffset: offset, lastEpoch: epoch }),
  ofKind('snapshot', { ...header, snapshot: record({ endOffset: offset, epoch, ...membership }), chunkCount: id }),
  ofKind('chunk', { ...header, chunk: bytes }),
  ofKind('acknowledged', header),
  ofKind('refused', { ...header, reason: text }),
);

test('every kind of answer survives the wire', () => {
  fc.assert(
    fc.property(response, (sent) => {
      const frame = Buffer.concat(encodeResponse(RAFT_APIS.fetch, 0, 1, sent)).subarray(SIZE_PREFIX_BYTES);
      expect(toResponse(decodeResponse(RAFT_APIS.fetch, 0, frame).response)).toMatchObject(sent);
    }),
    { seed: 1, numRuns: 300 },
  );
});
