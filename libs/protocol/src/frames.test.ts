import { expect, test } from 'vitest';
import {
  decodeRequest,
  decodeRequestHeader,
  decodeResponse,
  DeleteGroups,
  encodeRequest,
  encodeResponse,
  Fetch,
  Heartbeat,
  JoinGroup,
  ListGroups,
  Produce,
  SyncGroup,
} from './index.ts';
import { hex, joined, unframed } from './testing/bytes.ts';

const header = { correlationId: 7, clientId: 'c' };

function fetchResponse(version, ...batches) {
  const partitions = batches.map((records, partitionIndex) => ({
    partitionIndex,
    highWatermark: 1,
    abortedTransactions: null,
    records,
  }));
  return encodeResponse(Fetch, version, 7, { responses: [{ topic: 't', partitions }] });
}

test('records decode to a view of the frame, and bytes to a copy', () => {
  const topicData = [{ name: 't', partitionData: [{ index: 0, records: hex('cafe') }] }];
  const assignments = [{ memberId: 'm', assignment: hex('cafe') }];
  const produceFrame = unframed(encodeRequest(Produce, 7, header, { acks: 1, timeoutMs: 0, topicData }));
  const syncFrame = unframed(
    encodeRequest(SyncGroup, 3, header, { groupId: 'g', generationId: 1, memberId: 'm', assignments }),
  );
  const produce = decodeRequest(Produce, 7, produceFrame).request;
  const sync = decodeRequest(SyncGroup, 3, syncFrame).request;

  produceFrame.fill(0);
  syncFrame.fill(0);

  expect(produce.topicData[0].partitionData[0].records).toEqual(hex('0000'));
  expect(sync.assignments).toEqual(assignments);
});

test.each([11, 12])('external bytes take the place of a Buffer in a Fetch v%i response', (version) => {
  const records = Buffer.alloc(300, 1);
  const region = { length: records.length };
  const chunks = fetchResponse(version, region, hex('cafe'));

  expect(chunks).toHaveLength(3);
  expect(chunks[1]).toBe(region);
  expect(joined(chunks.with(1, records))).toEqual(joined(fetchResponse(version, records, hex('cafe'))));
});

test('no chunk is empty', () => {
  expect(fetchResponse(11, { length: 0 })).toHaveLength(1);
  expect(fetchResponse(11, { length: 5 })).toHaveLength(2);
});

test('a Buffer is passed through from 16 KiB on', () => {
  const records = Buffer.alloc(16 * 1024);
  expect(fetchResponse(12, records)[1]).toBe(records);
  expect(fetchResponse(12, records.subarray(1))).toHaveLength(1);
});

test('small responses are single Buffers that share slabs and never overwrite each other', () => {
  const responses = Array.from({ length: 20_000 }, (_, id) => encodeResponse(Heartbeat, 4, id, { throttleTimeMs: id }));

  const intact = responses.filter((chunks, id) => {
    const { correlationId, response } = decodeResponse(Heartbeat, 4, chunks[0].subarray(4));
    return chunks.length === 1 && correlationId === id && response.throttleTimeMs === id;
  });
  expect(intact).toHaveLength(responses.length);
  expect(new Set(responses.map(([chunk]) => chunk.buffer)).size).toBeLessThan(8);
});

test('a response may outgrow the slab, and the next one does not keep its memory alive', () => {
  const groups = Array.from({ length: 30_000 }, (_, index) => ({
    groupId: `group-${index}`,
    protocolType: 'consumer',
  }));
  const large = encodeResponse(ListGroups, 3, 7, { groups });
  const [small] = encodeResponse(Heartbeat, 0, 7, {});

  expect(decodeResponse(ListGroups, 3, unframed(large)).response.groups).toMatchObject(groups);
  expect(small.buffer).not.toBe(large[0].buffer);
});

test('a failed encode names the field and leaves nothing in the next frame', () => {
  const response = { protocolName: null, leader: '', memberId: '', members: [] };
  expect(() => encodeResponse(JoinGroup, 6, 7, response)).toThrow(
    'Cannot encode JoinGroupResponse.protocolName: null is not allowed in this version',
  );
  expect(() => fetchResponse(11, { length: 5 }, { length: 2 ** 31 })).toThrow(
    'partitions.records: 2147483648 is not an int32',
  );
  expect(encodeResponse(Heartbeat, 0, 7, {})).toEqual([hex('00000006 00000007 0000')]);
});

test('a malformed request names the field, the place and the cause', () => {
  expect(() => decodeRequestHeader(hex('000c 0000 00'))).toThrow(
    'Malformed RequestHeader at byte 4: needs 4 bytes but 1 are left',
  );
  expect(() => decodeRequest(Heartbeat, 0, hex('000c 0000 00000007 ffff 000167 00000005 0009 6d'))).toThrow(
    'Malformed HeartbeatRequest.memberId at byte 19: needs 9 bytes but 1 are left',
  );
});

test('a request may hold only 100 strings that hash badly, and a response any number', () => {
  const names = (count, length) => Array(count).fill('g'.repeat(length));
  const decode = (groupsNames) =>
    decodeRequest(DeleteGroups, 2, unframed(encodeRequest(DeleteGroups, 2, header, { groupsNames })));
  expect(decode([...names(100, 16_001), ...names(5, 16_000)]).request.groupsNames).toHaveLength(105);
  expect(() => decode(names(101, 16_001))).toThrow('more than 100 strings are longer than 16000 characters');

  const results = names(101, 16_001).map((groupId) => ({ groupId, errorCode: 0 }));
  const frame = unframed(encodeResponse(DeleteGroups, 2, 7, { results }));
  expect(decodeResponse(DeleteGroups, 2, frame).response.results).toHaveLength(101);
});
