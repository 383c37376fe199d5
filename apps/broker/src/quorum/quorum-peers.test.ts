import { ManualClock } from '@millrace/testing';
import { expect, test, vi } from 'vitest';
import { QuorumPeers } from './quorum-peers.ts';

function setUp(send) {
  const connection = { closed: new Promise(() => {}), close: vi.fn(), send };
  const environment = { clock: new ManualClock(), network: { connect: async () => connection } };
  return { connection, peers: new QuorumPeers(environment) };
}

test('no connection is kept to a node that was only identified', async () => {
  const { connection, peers } = setUp(async () => ({ id: 4, directoryId: 'disk' }));
  expect(await peers.identify('a:4', 1000)).toEqual({ id: 4, directoryId: 'disk' });
  expect(connection.close).toHaveBeenCalledOnce();
});

test('disconnecting ends the wait for a silent node', async () => {
  const { peers } = setUp(() => new Promise(() => {}));
  const found = peers.identify('a:4', 1000);
  peers.disconnect();
  expect(await found).toBeUndefined();
});
