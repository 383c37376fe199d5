import { ApiVersions, decodeResponse, ErrorCode, Fetch, Metadata, Produce } from '@millrace/protocol';
import { BATCH_HEADER_BYTES, buildBatch, crc32c } from '@millrace/records';
import { Random, startBrokerProcess, type BrokerProcess } from '@millrace/testing';
import { beforeAll, expect, test } from 'vitest';
import { batchOf, Client, CODECS, fetchRequest, KIB, MIB, produceRequest, range } from './client.ts';
import { bytesUntilClosed, frameOf, rawSocket, readFrames } from './raw-socket.ts';

let broker: BrokerProcess;
let client: Client;
beforeAll(async () => {
  broker = await startBrokerProcess({ 'socket.request.max.bytes': 4 * MIB, 'message.max.decompressed.bytes': 8 * MIB });
  client = await Client.of(broker);
  return () => broker.close();
});

const [CRC_AT, ATTRIBUTES_AT] = [17, 21];
const GOOD = batchOf(['one', 'two']);

function changed(bytes, change) {
  const copy = Buffer.from(bytes);
  change(copy);
  return copy;
}

const withCrc = (bytes) =>
  changed(bytes, (copy) => copy.writeUInt32BE(crc32c(copy.subarray(ATTRIBUTES_AT)) >>> 0, CRC_AT));
const scrambled = (compression) =>
  withCrc(changed(batchOf(['a'], { compression }), (copy) => copy.fill(0xff, BATCH_HEADER_BYTES)));
const bomb = (compression) => batchOf([Buffer.alloc(16 * MIB)], { compression });

test.each([
  ['a flipped bit', () => changed(GOOD, (copy) => (copy[70] ^= 1)), ErrorCode.CorruptMessage],
  ['a batch cut short', () => GOOD.subarray(0, -1), ErrorCode.InvalidRecord],
  ['two batches', () => Buffer.concat([GOOD, GOOD]), ErrorCode.InvalidRecord],
  ['no bytes', () => Buffer.alloc(0), ErrorCode.InvalidRecord],
  ['null', () => null, ErrorCode.InvalidRecord],
  [
    'a control batch',
    () => withCrc(changed(GOOD, (copy) => (copy[ATTRIBUTES_AT + 1] |= 0x20))),
    ErrorCode.InvalidRecord,
  ],
  ['a time far ahead', () => buildBatch([{ timestamp: 2 * Date.now() }]).bytes, ErrorCode.InvalidTimestamp],
  ['more than max.message.bytes', () => batchOf([Buffer.alloc(MIB)]), ErrorCode.MessageTooLarge],
  ['more than segment.bytes', () => batchOf([Buffer.alloc(950 * KIB)]), ErrorCode.RecordListTooLarge],
  ...CODECS.map((codec) => [`scrambled ${codec}`, () => scrambled(codec), ErrorCode.CorruptMessage]),
  ...CODECS.map((codec) => [`a ${codec} bomb`, () => bomb(codec), ErrorCode.MessageTooLarge]),
])('%s is refused, and the next write works', async (name, records, errorCode) => {
  const topic = name.replaceAll(/\W/g, '-');
  await client.createTopic(topic, { 'segment.bytes': 900 * KIB, 'message.timestamp.after.max.ms': 3_600_000 });
  expect(await Promise.all([client.produce(topic, records()), client.produce(topic, GOOD)])).toMatchObject([
    { errorCode, baseOffset: -1, errorMessage: expect.any(String) },
    { errorCode: ErrorCode.None, baseOffset: 0 },
  ]);
});

test('a batch that outgrows max.message.bytes when it is stored uncompressed is refused', async () => {
  await client.createTopic('plain', { 'compression.type': 'uncompressed' });
  const batch = batchOf([Buffer.alloc(2 * MIB)], { compression: 'gzip' });
  expect((await client.produce('plain', batch)).errorCode).toBe(ErrorCode.MessageTooLarge);
});

test.each(['', '..', '../up', 'a b', 'x'.repeat(250)])('the topic name %# is refused', async (name) => {
  const { topics } = await client.connection.send(Metadata, 9, { topics: [{ name }], allowAutoTopicCreation: true });
  expect(topics).toMatchObject([{ errorCode: ErrorCode.InvalidTopicException }]);
  expect((await client.produce(name, GOOD)).errorCode).toBe(ErrorCode.UnknownTopicOrPartition);
  expect((await client.fetch(name)).errorCode).toBe(ErrorCode.UnknownTopicOrPartition);
});

test('clients may not write to an internal topic, nor send zstd in an old version', async () => {
  expect((await client.produce('__consumer_offsets', GOOD)).errorCode).toBe(ErrorCode.InvalidTopicException);
  await client.createTopic('old');
  const refused = await client.produce('old', batchOf(['a'], { compression: 'zstd' }), { version: 6 });
  expect(refused.errorCode).toBe(ErrorCode.UnsupportedCompressionType);
});

test.each([
  ['an HTTP request', Buffer.from('GET / HTTP/1.1\r\n\r\n')],
  ['a negative size', Buffer.from('ffffffff', 'hex')],
  ['a size of zero', Buffer.alloc(4)],
  ['a size past socket.request.max.bytes', Buffer.from('00400001', 'hex')],
  ['an unknown API', Buffer.from('0000000a7fff000000000001ffff', 'hex')],
  ['a negative API', Buffer.from('0000000affff000000000001ffff', 'hex')],
  ['a version that is not advertised', frameOf(Produce, 12, produceRequest('t', GOOD))],
  ['two billion topics', Buffer.from('0000000e0003000100000001ffff7fffffff', 'hex')],
])('%s closes its own connection alone', async (_name, bytes) => {
  const socket = await rawSocket(broker);
  socket.write(bytes);
  expect(await bytesUntilClosed(socket)).toBe(0);
  expect((await client.connection.send(ApiVersions, 0, {})).errorCode).toBe(ErrorCode.None);
});

test('an ApiVersions from the future is told which versions there are', async () => {
  const socket = await rawSocket(broker);
  socket.write(changed(frameOf(ApiVersions, 0, {}), (copy) => copy.writeInt16BE(99, 6)));
  socket.write(frameOf(ApiVersions, 0, {}));
  const answers = [];
  await readFrames(socket, 2, (frame) => answers.push(decodeResponse(ApiVersions, 0, frame).response));
  expect(answers).toMatchObject([
    { errorCode: ErrorCode.UnsupportedVersion, apiKeys: [{ apiKey: ApiVersions.key, maxVersion: 4 }] },
    { errorCode: ErrorCode.None },
  ]);
});

test('requests with random damage cause no failure inside the broker', async () => {
  await client.createTopic('fuzz');
  await client.produce('fuzz', GOOD);
  const random = new Random(3);
  const frames = [
    frameOf(Produce, 7, produceRequest('fuzz', GOOD)),
    frameOf(Produce, 11, produceRequest('fuzz', GOOD)),
    frameOf(Fetch, 11, fetchRequest('fuzz')),
    frameOf(Fetch, 12, fetchRequest('fuzz')),
  ];
  for (const _ of range(0, 600)) {
    const socket = await rawSocket(broker);
    socket.end(
      changed(
        random.pick(frames),
        (copy) => (copy[6 + random.below(copy.length - 6)] = random.pick([0, 0x7f, 0x80, 0xff])),
      ),
    );
    await bytesUntilClosed(socket);
  }
  expect((await client.produce('fuzz', GOOD)).errorCode).toBe(ErrorCode.None);
  expect(broker.log).not.toMatch(/A request failed|Could not/);
});
