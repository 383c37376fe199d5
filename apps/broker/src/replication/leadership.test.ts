import { setImmediate as turn } from 'node:timers/promises';
import { KEEP_EVERYTHING, LockedDirectory, LogDirectory } from '@millrace/log';
import { buildBatch } from '@millrace/records';
import { silentLogger } from '@millrace/service';
import { ManualClock, Random, SimulatedDisk } from '@millrace/testing';
import { expect, test } from 'vitest';
import { loadBrokerConfig } from '../config/index.ts';
import { MetadataImage } from '../controller/metadata-image.ts';
import { firstPartition } from '../controller/partitions/next-partition.ts';
import { Partition } from './partition.ts';

const ID = { topic: 'orders', topicId: 'orders'.padEnd(22, '_'), partition: 0 };

const oneRecord = () => buildBatch([{ value: Buffer.from('value'), timestamp: 0 }]);

async function openLog(clock) {
  const random = new Random(1);
  const disk = new SimulatedDisk(random);
  disk.onCall = () => void turn().then(() => disk.completeOne());
  const directory = await LogDirectory.open(new LockedDirectory(disk, '/data', 1), {
    topics: new Map([[ID.topicId, ID.topic]]),
    journalMaxBytes: 0,
    maxOpenFiles: 8,
    checkpointIntervalMs: 60_000,
    clock,
    logger: silentLogger,
    random: random.next,
  });
  return directory.logOf(ID, KEEP_EVERYTHING);
}

test.each([0, 100])(
  'an earlier epoch does not grow by staged batches, with offsets lost up to %i',
  async (lostUpTo) => {
    const clock = new ManualClock();
    const log = await openLog(clock);
    void log.append(oneRecord(), { leaderEpoch: 0, durable: true });
    log.setLostOffsets(lostUpTo);

    const rules = { minInSyncReplicas: 1, allowsUncleanElection: false, isUnfenced: () => true };
    const metadata = { ...firstPartition(ID.topicId, 0, [1, 2], rules), leaderEpoch: 1 };
    const { topicDefaults } = loadBrokerConfig({}, silentLogger);
    const context = { nodeId: 1, brokerEpoch: 1, maxLagMs: 1000, clock, metadata: new MetadataImage(), propose() {} };
    const partition = new Partition(log, metadata, topicDefaults, context);
    partition.update(metadata, topicDefaults);
    void partition.leadership.append(oneRecord(), 'all');

    expect(partition.leadership.endOfEpoch(0)).toEqual({ epoch: 0, endOffset: 1 });
    expect(partition.leadership.endOfEpoch(1)).toEqual({ epoch: 1, endOffset: Math.max(lostUpTo, 1) + 1 });
  },
);
