import { expect, test } from 'vitest';
import { AllocateProducerIds } from '../control-messages.ts';
import { ControlNode, ControlWorld } from '../testing/control-world.ts';

const isFenced = (node, nodeId) => node.feed.image.brokers.get(nodeId).isFenced;
const write = (node) => node.client.call(AllocateProducerIds, {}, { timeoutMs: 1000 });

test('a broker that heartbeats with frozen metadata is fenced until it has caught up', async () => {
  const [world, one, two] = await ControlWorld.start(2);
  two.log.isBehind = true;
  await world.advanceMs(10_000);
  await write(one);
  await world.advanceMs(4000);
  expect(isFenced(one, 2)).toBe(false);
  await world.advanceMs(5000);
  expect(isFenced(one, 2)).toBe(true);

  two.log.isBehind = false;
  world.log.deliver();
  await world.advanceMs(0);
  expect(isFenced(one, 2)).toBe(false);
});

test('a broker that is always behind, but moves, keeps its session', async () => {
  const [world, one, two] = await ControlWorld.start(2);
  for (let round = 0; round < 5; round++) {
    two.log.isBehind = false;
    world.log.deliver();
    two.log.isBehind = true;
    await write(one);
    await world.advanceMs(3000);
  }
  expect(world.warnings).toEqual([]);
});

test('refusals fence a broker that outlives them only once, and count again for its next process', async () => {
  const [world, one, two] = await ControlWorld.start(2);
  two.refusesConnections = true;
  for (let round = 0; round < 3; round++) {
    two.closeConnections();
    await world.advanceMs(2000);
  }
  expect([world.warnings.length, isFenced(one, 2)]).toEqual([1, false]);

  two.kill();
  const next = new ControlNode(world, 2);
  await next.join(one.feed.image.brokers.get(2).directoryIds);
  next.kill();
  await world.advanceMs(0);
  expect(isFenced(one, 2)).toBe(true);
});

test('a longer session gives the previous leader longer too', async () => {
  const [world, one, two] = await ControlWorld.start(2, { 'broker.session.timeout.ms': '9000' });
  [one.state, one.log.isBehind] = ['silent', true];
  world.log.elect(2);
  await world.advanceMs(6000);
  expect(isFenced(two, 1)).toBe(false);
  await world.advanceMs(250);
  expect(isFenced(two, 1)).toBe(true);
});
