import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import kafkajs, { type Kafka } from 'kafkajs';
import { fill } from '../load/fill.ts';
import { valuesOf } from '../load/records.ts';
import { endOffsetsOf, withTopic, type Topic } from '../load/topic.ts';
import { sum, times } from '../statistics.ts';
import { bootstrapServers } from '../target.ts';
import { withTemporaryFile } from '../temporary-file.ts';
import { UsageMeter } from '../usage.ts';
import type { Figures, Workload } from '../workload.ts';

const BATCH = { recordsPerBatch: 500, valueBytes: 200 };
/** The jobs of a fixed size move this much for each second of a round. */
const BYTES_PER_SECOND = 120e6;
const MAX_BYTES = 1e9;
const SENDS_IN_FLIGHT = 3;

/** Both clients produce with their default, acks=all, which Millrace syncs and a stock Kafka does not. */
export const clientWorkloads: readonly Workload[] = [
  workload('kafkajs-produce', produceWithKafkaJs),
  workload('kafkajs-group-consume', consumeWithKafkaJs),
  { ...workload('kcat-produce', produceWithKcat), missingProgram: missingKcat },
  { ...workload('kcat-consume', consumeWithKcat), missingProgram: missingKcat },
];

function workload(name: string, round: (topic: Topic, seconds: number) => Promise<Figures>): Workload {
  return { name, run: (target, seconds) => withTopic(target, { partitionCount: 6 }, (topic) => round(topic, seconds)) };
}

async function produceWithKafkaJs(topic: Topic, seconds: number): Promise<Figures> {
  const producer = kafkaJsFor(topic).producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  const messages = valuesOf(BATCH.recordsPerBatch, BATCH.valueBytes).map((value) => ({ value }));
  await producer.connect();
  const meter = new UsageMeter(topic.target.pids);
  const endMs = performance.now() + seconds * 1000;
  let recordCount = 0;

  async function keepSending(): Promise<void> {
    while (performance.now() < endMs) {
      await producer.send({ topic: topic.name, messages });
      recordCount += messages.length;
    }
  }

  await Promise.all(times(SENDS_IN_FLIGHT, keepSending)).finally(() => producer.disconnect());
  return throughputIfStored(topic, meter, recordCount);
}

/** Timed from the moment that the group is joined, which a stock Kafka delays on purpose. */
async function consumeWithKafkaJs(topic: Topic, seconds: number): Promise<Figures> {
  const { recordCount } = await fill(topic, BATCH, jobBytes(seconds));
  const consumer = kafkaJsFor(topic).consumer({ groupId: topic.name, maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic: topic.name, fromBeginning: true });

  const figures = new Promise<Figures>((resolve, reject) => {
    let meter: UsageMeter | undefined;
    let consumed = 0;
    consumer.on(consumer.events.GROUP_JOIN, () => (meter ??= new UsageMeter(topic.target.pids)));
    consumer.on(consumer.events.CRASH, ({ payload }) => reject(payload.error));
    consumer
      .run({
        eachBatch: async ({ batch }) => {
          consumed += batch.messages.length;
          if (consumed === recordCount) resolve(meter!.throughput(recordCount));
          if (consumed > recordCount) reject(new Error('The group was given more records than were produced.'));
        },
      })
      .catch(reject);
  });
  return figures.finally(() => consumer.disconnect());
}

function produceWithKcat(topic: Topic, seconds: number): Promise<Figures> {
  const lines = Buffer.from(`${valuesOf(BATCH.recordsPerBatch, BATCH.valueBytes).join('\n')}\n`);
  const repeats = Math.ceil(jobBytes(seconds) / lines.length);
  return withTemporaryFile(async (path) => {
    await writeFile(path, Buffer.alloc(repeats * lines.length, lines), { flush: true });
    const meter = new UsageMeter(topic.target.pids);
    await kcat(topic, ['-P', '-l', path]);
    return throughputIfStored(topic, meter, repeats * BATCH.recordsPerBatch);
  });
}

async function consumeWithKcat(topic: Topic, seconds: number): Promise<Figures> {
  const { recordCount } = await fill(topic, BATCH, jobBytes(seconds));
  // librdkafka stops fetching for a second whenever its queue is full.
  const roomyQueue = ['-X', 'queued.min.messages=10000000', '-X', 'queued.max.messages.kbytes=2000000'];
  const meter = new UsageMeter(topic.target.pids);
  const dots = await kcat(topic, ['-C', '-o', 'beginning', '-e', '-c', String(recordCount), '-f', '.', ...roomyQueue]);
  assert.equal(dots.length, recordCount, 'kcat read another number of records than were produced.');
  return meter.throughput(recordCount);
}

async function throughputIfStored(topic: Topic, meter: UsageMeter, recordCount: number): Promise<Figures> {
  const figures = meter.throughput(recordCount);
  assert.equal(sum(await endOffsetsOf(topic)), recordCount, 'The end offsets differ from what was acknowledged.');
  return figures;
}

function jobBytes(seconds: number): number {
  return Math.min(seconds * BYTES_PER_SECOND, MAX_BYTES);
}

function kafkaJsFor({ target }: Topic): Kafka {
  return new kafkajs.Kafka({ brokers: bootstrapServers(target), logLevel: kafkajs.logLevel.NOTHING });
}

async function kcat({ target, name }: Topic, options: readonly string[]): Promise<string> {
  const common = ['-q', '-b', bootstrapServers(target).join(), '-t', name];
  return (await promisify(execFile)('kcat', [...common, ...options], { maxBuffer: Infinity })).stdout;
}

function missingKcat(): string | undefined {
  return spawnSync('kcat', ['-V']).error ? 'kcat' : undefined;
}
