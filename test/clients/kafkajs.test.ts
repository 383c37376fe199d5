import { compress, decompress } from '@millrace/records';
import kafkajs from 'kafkajs';
import { onTestFinished } from 'vitest';
import { ALL_CODECS, testClient } from './scenario.ts';

const { CompressionCodecs, CompressionTypes, Kafka, logLevel, Partitioners } = kafkajs;
const { None, GZIP, Snappy, LZ4, ZSTD } = CompressionTypes;
const COMPRESSION_TYPES = { none: None, gzip: GZIP, snappy: Snappy, lz4: LZ4, zstd: ZSTD };

for (const codec of ['snappy', 'lz4', 'zstd'] as const) {
  CompressionCodecs[COMPRESSION_TYPES[codec]] = () => ({
    compress: async ({ buffer }) => compress(codec, buffer),
    decompress: async (bytes) => decompress(codec, bytes, Infinity),
  });
}

const kafkaAt = (address) => new Kafka({ brokers: [address], logLevel: logLevel.NOTHING });

testClient({
  name: 'KafkaJS',
  codecs: ALL_CODECS,

  async produce({ address, topic, codec, headers, records }) {
    const producer = kafkaAt(address).producer({ createPartitioner: Partitioners.DefaultPartitioner });
    await producer.connect();
    const messages = records.map((record) => ({ ...record, headers }));
    await producer
      .send({ topic, compression: COMPRESSION_TYPES[codec], messages })
      .finally(() => producer.disconnect());
  },

  async consume({ address, topic, group, count }) {
    const consumer = kafkaAt(address).consumer({ groupId: group, maxWaitTimeInMs: 50 });
    onTestFinished(() => consumer.disconnect());
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });

    const records = [];
    async function eachMessage({ message: { key, value, headers } }) {
      const texts = Object.entries(headers).map(([name, bytes]) => [name, String(bytes)]);
      records.push({ key: String(key), value: String(value), headers: Object.fromEntries(texts) });
    }
    await new Promise((resolve, reject) => {
      consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || reject(payload.error));
      consumer.on(consumer.events.COMMIT_OFFSETS, () => records.length >= count && resolve());
      consumer.run({ eachMessage }).catch(reject);
    });
    await consumer.disconnect();
    return records;
  },
});
