import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ErrorCode, IncrementalAlterConfigs } from '@millrace/protocol';
import { expect, onTestFinished, test } from 'vitest';
import { batchOf, Client, eventually, KIB, MIB, ownBroker, range } from '../broker/client.ts';

const TOPIC_RESOURCE = 2;
const SET = 0;

/** A tmpfs in a namespace of its own, which a waiting process keeps alive across the broker's restarts. */
async function smallDisk() {
  const path = mkdtempSync(join(tmpdir(), 'millrace-disk-'));
  const script = 'mount -t tmpfs -o size=48m tmpfs "$0" && echo mounted && exec cat';
  const holder = spawn('unshare', ['-rm', 'sh', '-c', script, path], { stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(holder, 'close');
  onTestFinished(async () => {
    holder.stdin.end();
    await closed;
    rmdirSync(path);
  });
  const [output] = await Promise.race([once(holder.stdout, 'data'), closed]);
  expect(String(output), 'unshare must be able to mount a tmpfs').toBe('mounted\n');
  return { path, wrapper: ['nsenter', '-t', String(holder.pid), '-U', '-m', '--preserve-credentials'] };
}

const numbered = (baseSequence) =>
  batchOf([`${baseSequence}`.padEnd(100 * KIB)], { producerId: 1, producerEpoch: 0, baseSequence });
const numbersIn = async (client, topic) => (await client.consume(topic)).map(({ value }) => Number(value));

async function healthOf({ host, adminPort }) {
  const response = await fetch(`http://${host}:${adminPort}/health`);
  return { httpStatus: response.status, ...(await response.json()) };
}

const shortenRetention = (client) =>
  client.connection.send(IncrementalAlterConfigs, 1, {
    resources: [
      {
        resourceType: TOPIC_RESOURCE,
        resourceName: 'bulk',
        configs: [{ name: 'retention.bytes', configOperation: SET, value: String(MIB) }],
      },
    ],
    validateOnly: false,
  });
const deleteTopic = (client) => client.deleteTopic('bulk');

test.each([
  { acks: -1, signals: ['SIGKILL', 'SIGTERM'], remedy: deleteTopic },
  { acks: 1, signals: ['SIGTERM', 'SIGKILL'], remedy: shortenRetention },
  { acks: 1, signals: [], remedy: deleteTopic },
  { acks: -1, signals: [], remedy: shortenRetention },
])(
  'a disk filled with acks=$acks survives $signals, until $remedy.name makes room',
  async ({ acks, signals, remedy }) => {
    const { path, wrapper } = await smallDisk();
    const { broker, client: first } = await ownBroker(
      { 'log.dirs': path, 'log.retention.check.interval.ms': 50 },
      { wrapper },
    );
    let client = first;
    await client.createTopic('bulk', { 'segment.bytes': MIB });
    await client.createTopic('other');
    await client.produce('other', numbered(0));

    let count = 0;
    let answer;
    while ((answer = await client.produce('bulk', numbered(count), { acks })).errorCode === ErrorCode.None) count++;
    expect(answer).toMatchObject({ errorCode: ErrorCode.KafkaStorageError, baseOffset: -1 });
    expect(count).toBeGreaterThan(100);

    const expectFullButReadable = async () => {
      await eventually(async () =>
        expect(await healthOf(broker)).toMatchObject({ httpStatus: 503, fullDirectories: [path] }),
      );
      expect((await client.produce('other', numbered(1), { acks })).errorCode).toBe(ErrorCode.KafkaStorageError);
      expect(await numbersIn(client, 'bulk')).toEqual(range(0, count));
    };
    await expectFullButReadable();
    for (const signal of signals) {
      await broker.restart(signal);
      client = await Client.of(broker);
      await expectFullButReadable();
    }

    await remedy(client);
    await eventually(async () =>
      expect(await healthOf(broker)).toMatchObject({ httpStatus: 200, fullDirectories: [] }),
    );
    expect(await client.produce('other', numbered(1), { acks })).toMatchObject({
      errorCode: ErrorCode.None,
      baseOffset: 1,
    });
    await broker.restart('SIGKILL');
    expect(await numbersIn(await Client.of(broker), 'other')).toEqual([0, 1]);
  },
);
