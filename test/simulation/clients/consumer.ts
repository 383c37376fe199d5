import { ErrorCode, Fetch } from '@millrace/protocol';
import { batchesIn } from '@millrace/records';
import type { PartitionView } from '../checks/invariants.ts';
import type { Client } from './client.ts';

interface Position {
  readonly view: PartitionView;
  offset: number;
  /** Of the last batch read. */
  leaderEpoch: number;
}

/** Reads the partitions from their leaders and followers, and at last to their ends. */
export async function consume(client: Client, views: readonly PartitionView[]): Promise<void> {
  const { world } = client;
  const positions = views.map((view) => ({ view, offset: 0, leaderEpoch: -1 }));
  while (!client.isFinishing) {
    await fetchOnce(client, world.random.pick(positions));
    await world.sleep(world.spread(10, 300));
  }
  for (const position of positions) {
    while (position.offset <= (position.view.ledger.lastKept?.offset ?? -1)) await fetchOnce(client, position);
  }
}

async function fetchOnce(client: Client, position: Position): Promise<void> {
  const { world } = client;
  const { ledger, metadata } = position.view;
  const known = client.partition(ledger.topic, metadata.index);
  if (!known || known.leaderEpoch < position.leaderEpoch) return client.backOff();

  const brokerId = world.random.chance(0.6) ? known.leaderId : world.random.pick(known.replicaNodes);
  const wanted = {
    partition: metadata.index,
    currentLeaderEpoch: known.leaderEpoch,
    fetchOffset: position.offset,
    partitionMaxBytes: 3000,
  };
  const request = { maxWaitMs: 50, minBytes: 1, topics: [{ topic: ledger.topic, partitions: [wanted] }] };
  const answer = (await client.call(Fetch, 12, request, brokerId))?.responses[0]!.partitions[0];
  if (answer?.errorCode === ErrorCode.OffsetOutOfRange) {
    if (position.offset >= ledger.startOffset)
      ledger.fail(`a consumer was told that ${position.offset} is out of range`);
    position.offset = ledger.startOffset;
  }
  if (answer?.errorCode !== ErrorCode.None) return client.backOff();

  for (const batch of batchesIn(answer.records!)) {
    if (batch.nextOffset > ledger.endOffset) ledger.fail(`a consumer read ${batch.lastOffset} before it was committed`);
    ledger.compare('a consumer', batch, position.offset);
    position.offset = batch.nextOffset;
    position.leaderEpoch = batch.partitionLeaderEpoch;
    world.count(brokerId === known.leaderId ? 'batch read from a leader' : 'batch read from a follower');
  }
}
