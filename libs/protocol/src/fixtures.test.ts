import { expect, test } from 'vitest';
import {
  ApiVersions,
  ConsumerProtocolSubscription,
  decodeRequest,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  ErrorCode,
  Fetch,
  Heartbeat,
  MAX_INT64,
  Metadata,
  NO_UUID,
  OffsetCommit,
  Produce,
} from './index.ts';
import { hex, joined } from './testing/bytes.ts';

const header = { correlationId: 7, clientId: 'c' };
const topicId = 'AAECAwQFBgcICQoLDA0ODw';

function expectRequest(api, version, request, text) {
  expect(joined(encodeRequest(api, version, header, request))).toEqual(hex(text));
  expect(decodeRequest(api, version, hex(text).subarray(4))).toMatchObject({ clientId: 'c', request });
}

function expectResponse(api, version, response, text) {
  expect(joined(encodeResponse(api, version, 7, response))).toEqual(hex(text));
  expect(decodeResponse(api, version, hex(text).subarray(4))).toMatchObject({ correlationId: 7, response });
}

test('Heartbeat request, before and after flexible versions', () => {
  const request = { groupId: 'g', generationId: 5, memberId: 'é', groupInstanceId: null };
  expectRequest(Heartbeat, 0, request, '00000016 000c 0000 00000007 000163     000167 00000005 0002c3a9');
  expectRequest(Heartbeat, 3, request, '00000018 000c 0003 00000007 000163     000167 00000005 0002c3a9 ffff');
  expectRequest(Heartbeat, 4, request, '00000017 000c 0004 00000007 000163 00  0267   00000005 03c3a9   00   00');
});

test('Heartbeat response, before and after flexible versions', () => {
  const response = { errorCode: ErrorCode.RebalanceInProgress };
  expectResponse(Heartbeat, 0, response, '00000006 00000007 001b');
  expectResponse(Heartbeat, 4, response, '0000000c 00000007 00 00000000 001b 00');
});

test('Produce request', () => {
  const partitionData = [{ index: 2, records: hex('cafe') }];
  const request = { acks: -1, timeoutMs: 1000, topicData: [{ name: 't', partitionData }] };
  expectRequest(
    Produce,
    7,
    request,
    `00000028 0000 0007 00000007 000163
     ffff ffff 000003e8               # no transactional id, acks, timeout
     00000001 000174                  # one topic
     00000001 00000002 00000002 cafe  # one partition`,
  );
  expectRequest(
    Produce,
    9,
    request,
    `00000021 0000 0009 00000007 000163 00
     00 ffff 000003e8
     02 0274
     02 00000002 03 cafe
     00 00 00                         # no tags on partition, topic or request`,
  );
});

test('Produce v0 is refused in its own layout', () => {
  const partitionResponses = [{ index: 0, errorCode: ErrorCode.UnsupportedVersion, baseOffset: -1 }];
  expectResponse(
    Produce,
    0,
    { responses: [{ name: 't', partitionResponses }] },
    '0000001d 00000007 00000001 000174 00000001 00000000 0023 ffffffffffffffff',
  );
});

test('Fetch v18 request, with a topic id and a tagged structure', () => {
  const partitions = [{ partition: 1, fetchOffset: 2 ** 32 + 1, partitionMaxBytes: 256, highWatermark: MAX_INT64 }];
  const replicaState = { replicaId: 3, replicaEpoch: 4 };
  expectRequest(
    Fetch,
    18,
    { replicaState, maxWaitMs: 500, minBytes: 1, topics: [{ topicId, partitions }] },
    `00000067 0001 0012 00000007 000163 00
     000001f4 00000001 7fffffff 00 00000000 ffffffff      # wait, min and max bytes, isolation, session
     02 000102030405060708090a0b0c0d0e0f                  # one topic
     02 00000001 ffffffff 0000000100000001 ffffffff ffffffffffffffff 00000100
     00 00                                                # the high watermark is its default, so no tag
     01 01                                                # nothing forgotten, empty rack
     01 01 0d 00000003 0000000000000004 00                # one tag: number 1, 13 bytes`,
  );
});

test('Metadata request keeps null apart from empty', () => {
  expectRequest(Metadata, 1, { topics: null }, '0000000f 0003 0001 00000007 000163 ffffffff');
  expectRequest(Metadata, 1, { topics: [] }, '0000000f 0003 0001 00000007 000163 00000000');
  expectRequest(Metadata, 12, { topics: null }, '00000010 0003 000c 00000007 000163 00 00 01 00 00');
  expectRequest(Metadata, 12, { topics: [] }, '00000010 0003 000c 00000007 000163 00 01 01 00 00');
});

test('OffsetCommit v1 request keeps an offset beyond 2^53 exact, and fills in what the version lacks', () => {
  const frame = hex(`0008 0001 00000007 ffff  000167 00000001 00016d
                     00000001 000174 00000001 00000000 7ffffffffffffffe 0000000000000009 0000`);
  const partition = {
    partitionIndex: 0,
    committedOffset: 2n ** 63n - 2n,
    committedLeaderEpoch: -1,
    commitTimestamp: 9,
    committedMetadata: '',
  };

  expect(decodeRequest(OffsetCommit, 1, frame)).toStrictEqual({
    clientId: null,
    request: {
      groupId: 'g',
      generationIdOrMemberEpoch: 1,
      memberId: 'm',
      groupInstanceId: null,
      retentionTimeMs: -1,
      topics: [{ name: 't', topicId: NO_UUID, partitions: [partition] }],
    },
  });
});

test('ApiVersions response has tagged fields in its body but never in its header', () => {
  expectResponse(
    ApiVersions,
    3,
    { apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 5 }], finalizedFeaturesEpoch: 2 },
    '0000001d 00000007 0000 02 0012 0000 0005 00 00000000 01 01 08 0000000000000002',
  );
});

test('a refused ApiVersions request is answered in version 0, whichever version it had', () => {
  const frame = hex('00000007 0023 00000001 0012 0000 0002');
  expect(decodeResponse(ApiVersions, 5, frame).response).toMatchObject({
    errorCode: ErrorCode.UnsupportedVersion,
    apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 2 }],
  });
});

test('unknown tags and trailing bytes are skipped', () => {
  const frame = hex(`000c 0004 00000007 000163
                     01 05 02 aaaa              # a tag in the header
                     0267 00000005 026d 00
                     02 00 00 8001 01 bb        # two in the body
                     dead                       # after the body`);
  expect(decodeRequest(Heartbeat, 4, frame).request).toEqual({
    groupId: 'g',
    generationId: 5,
    memberId: 'm',
    groupInstanceId: null,
  });
});

test('a subscription sits behind its version, and a newer one is read as far as it is known', () => {
  const body = '00000001 000174 ffffffff 00000000 00000002 000172';
  const value = { topics: ['t'], userData: null, ownedPartitions: [], generationId: 2, rackId: 'r' };

  expect(ConsumerProtocolSubscription.encodeVersioned(value)).toEqual(hex(`0003 ${body}`));
  expect(ConsumerProtocolSubscription.decodeVersioned(hex(`0009 ${body} 1234`))).toEqual({ version: 9, value });
});
