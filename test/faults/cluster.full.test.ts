import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '@millrace/testing';
import { beforeAll, expect, test, vi } from 'vitest';
import { eventually, MIB } from '../broker/client.ts';
import { requirePython } from '../clients/drivers/python.ts';
import { ClusterLoad } from './cluster-load.ts';

// Short timeouts, so that more faults fit in, and a small journal, so that they meet checkpoints.
const BROKER = {
  'broker.session.timeout.ms': 1500,
  'broker.heartbeat.interval.ms': 200,
  'controller.quorum.fetch.timeout.ms': 1000,
  'replica.lag.time.max.ms': 1500,
  'log.journal.max.bytes': MIB,
  'log.flush.offset.checkpoint.interval.ms': 500,
};
const CLIENT = {
  'request.timeout.ms': 1000,
  'socket.timeout.ms': 1500,
  'topic.metadata.refresh.interval.ms': 300,
  'metadata.max.age.ms': 60_000,
  'reconnect.backoff.max.ms': 200,
  'retry.backoff.max.ms': 200,
};

vi.setConfig({ testTimeout: 180_000 });
beforeAll(() => requirePython({ confluent_kafka: 'python-confluent-kafka' }));

/** Strikes the quorum's leader and another node by turns. Both lead partitions. */
async function expectToSurvive(roundCount, fault) {
  const load = await ClusterLoad.start(BROKER, CLIENT);
  const { cluster } = load;
  for (let round = 0; round < roundCount; round++) {
    const controller = await eventually(() => cluster.quorumLeader());
    await fault(round % 2 === 0 ? controller : cluster.others(controller)[0], load, cluster);
    await load.recovery();
  }
  await load.expectNothingLost();
}

test('kill -9', () =>
  expectToSurvive(6, async (victim, load) => {
    expect(await victim.stop('SIGKILL'), victim.log).toBeNull();
    await load.progressWithout(victim);
    await victim.start();
  }));

test('SIGSTOP', () =>
  expectToSurvive(2, async (victim, load) => {
    victim.freeze();
    await load.progressWithout(victim);
    victim.thaw();
  }));

test.each(['silent', 'reset'])('a node that clients still reach is cut off from the others: %s', (cut) =>
  expectToSurvive(2, async (victim, load, cluster) => {
    cluster.isolate(victim, cut);
    await load.progressWithout(victim);
    cluster.links.heal();
  }),
);

test('a wiped disk', () =>
  expectToSurvive(2, async (victim, load) => {
    await victim.stop('SIGKILL');
    victim.wipe();
    await victim.start();
    await load.progress();
  }));

test('a wiped disk, while another node lacks what was last acknowledged', () =>
  expectToSurvive(2, async (victim, load, cluster) => {
    const [laggard] = cluster.others(victim);
    await laggard.stop('SIGKILL');
    await load.progressWithout(laggard);
    await victim.stop('SIGKILL');
    victim.wipe();
    await Promise.all([laggard.start(), victim.start()]);
  }));

test('all nodes killed at once', () =>
  expectToSurvive(4, async (_, __, cluster) => {
    expect(await Promise.all(cluster.nodes.map((node) => node.stop('SIGKILL')))).toEqual([null, null, null]);
    await cluster.start();
  }));

test('a leader is cut off, and then all are killed before it has learnt of its heir', () =>
  expectToSurvive(2, async (victim, load, cluster) => {
    cluster.isolate(victim, 'silent');
    await load.progressWithout(victim);
    await Promise.all(cluster.nodes.map((node) => node.stop('SIGKILL')));
    cluster.links.heal();
    await cluster.start();
  }));

test('faults that overlap, with links that are cut one way', () => {
  const random = new Random(1);
  const faults = {
    kill: (node) =>
      node
        .stop('SIGKILL')
        .then(pause)
        .then(() => node.start()),
    stop: (node) =>
      node
        .stop('SIGTERM')
        .then(pause)
        .then(() => node.start()),
    async freeze(node) {
      node.freeze();
      await pause();
      node.thaw();
    },
    async cut(node, cluster) {
      cluster.links.cut(node.nodeId, random.pick(cluster.others(node)).nodeId, random.pick(['silent', 'reset']));
      await pause();
      cluster.links.heal();
    },
  };
  // Some faults end before any timeout does, and some after.
  const pause = () => sleep(random.below(2500));

  return expectToSurvive(6, (_, __, cluster) =>
    Promise.all(
      cluster.nodes.map(async (node) => {
        const fault = random.pick(Object.values(faults));
        await pause();
        await fault(node, cluster);
      }),
    ),
  );
});

test('a rolling restart, with stock timeouts on both sides', async () => {
  const load = await ClusterLoad.start({}, {});
  for (const node of load.cluster.nodes) {
    expect(await node.stop('SIGTERM'), node.log).toBe(0);
    await load.progressWithout(node);
    await node.start();
    await load.recovery();
  }
  await load.expectNothingLost();
});
