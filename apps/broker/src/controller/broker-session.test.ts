import { CreateTopics, ErrorCode, randomUuid, UnregisterBroker } from '@millrace/protocol';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BrokerHeartbeat, BrokerWish, RegisterBroker } from './control-messages.ts';
import { ControlNode, ControlWorld } from './testing/control-world.ts';

const TIMING = { 'broker.heartbeat.interval.ms': '500', 'broker.session.timeout.ms': '3000' };
const CALL = { timeoutMs: 1000 };

const start = (count, properties) => ControlWorld.start(count, { ...TIMING, ...properties });
const recordOf = (node, nodeId) => node.feed.image.brokers.get(nodeId);
const fencedIds = (node) =>
  [...node.feed.image.brokers.values()]
    .filter(({ isFenced }) => isFenced)
    .map(({ nodeId }) => nodeId)
    .sort((a, b) => a - b);

async function createTopic(node, name, configs = []) {
  const topics = [{ name, numPartitions: 1, replicationFactor: -1, assignments: [], configs }];
  await node.ask(CreateTopics, 7, { topics, timeoutMs: 0 });
  return { topicId: node.feed.image.topicsByName.get(name).id, index: 0 };
}

describe('fencing', () => {
  test('a healthy cluster writes nothing, whatever happens to connections and to the controller', async () => {
    const [world, , two] = await start(3);
    const { length } = world.log.entries;
    await world.advanceMs(4000);
    two.closeConnections();
    await world.advanceMs(1000);
    world.log.elect(2);
    await world.advanceMs(4000);
    expect(world.log.entries).toHaveLength(length);
  });

  test('a lone node keeps only the timer for preferred leaders', async () => {
    const [world, node] = await start(1);
    await world.advanceMs(4000);
    expect([world.clock.timerCount, fencedIds(node)]).toEqual([1, []]);
  });

  test('a killed broker is fenced at once', async () => {
    const [world, one, two] = await start(3);
    two.kill();
    await world.advanceMs(0);
    expect(fencedIds(one)).toEqual([2]);
  });

  test('a broker that dies without a word is probed once its heartbeat is overdue', async () => {
    const [world, one, two] = await start(3);
    two.state = 'dead';
    await world.advanceMs(1000);
    expect(fencedIds(one)).toEqual([2]);
  });

  test('a silent broker is fenced after its session, and returns only when it has caught up', async () => {
    const [world, one, two] = await start(3);
    [two.state, two.log.isBehind] = ['silent', true];
    await world.advanceMs(3000);
    expect(fencedIds(one)).toEqual([]);
    await world.advanceMs(250);
    expect(fencedIds(one)).toEqual([2]);

    two.state = 'running';
    await world.advanceMs(4000);
    expect(fencedIds(one)).toEqual([2]);
    two.log.isBehind = false;
    world.log.deliver();
    await world.advanceMs(0);
    expect(fencedIds(one)).toEqual([]);
  });

  test('a new controller fences the dead at once, the silent old leader in a second, and others after a session', async () => {
    const [world, one, two, three, four] = await start(4);
    for (const node of [one, three]) [node.state, node.log.isBehind] = ['silent', true];
    world.log.elect(undefined);
    four.kill();
    world.log.elect(2);
    await world.advanceMs(0);
    expect(fencedIds(two)).toEqual([4]);
    await world.advanceMs(1000);
    expect(fencedIds(two)).toEqual([1, 4]);
    await world.advanceMs(2250);
    expect(fencedIds(two)).toEqual([1, 3, 4]);
  });

  test("a controller's own stall does not count against the brokers", async () => {
    const [world, one, ...others] = await start(3);
    const { length } = world.log.entries;
    for (const node of others) node.state = 'silent';
    const { clock } = world;
    const [monotonicMs, now] = [clock.monotonicMs.bind(clock), clock.now.bind(clock)];
    Object.assign(clock, { monotonicMs: () => monotonicMs() + 60_000, now: () => now() + 60_000 });
    await world.advanceMs(250);
    for (const node of others) node.state = 'running';
    await world.advanceMs(4000);
    expect([world.log.entries.length, fencedIds(one)]).toEqual([length, []]);
  });

  test('a slow log ends no session', async () => {
    const [world, one] = await start(3);
    world.log.beforeCommit = () => new Promise((resolve) => world.clock.after(5000, resolve));
    void createTopic(one, 'slow').catch(() => {});
    await world.advanceMs(11_000);
    expect([fencedIds(one), world.warnings]).toEqual([[], []]);
  });

  test('once faults stop, exactly the dead are fenced', async () => {
    const step = fc.tuple(fc.constantFrom('kill', 'restart', 'silence', 'resume', 'elect'), fc.nat(2), fc.nat(8));
    const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 12 }), async (steps) => {
      const [world, ...nodes] = await start(3);
      const directories = nodes.map((node, index) => recordOf(node, index + 1).directoryIds);
      const failures = [];
      const restart = (index) => {
        nodes[index].kill();
        if (world.log.leader?.nodeId === index + 1) world.log.elect(undefined);
        nodes[index] = new ControlNode(world, index + 1);
        void nodes[index].session.failed.then((error) => failures.push(error));
        void nodes[index].join(directories[index]);
      };
      for (const [action, index, quarters] of steps) {
        const node = nodes[index];
        if (action === 'kill') node.kill();
        else if (action === 'restart') restart(index);
        else if (node.state === 'dead') continue;
        else if (action === 'elect') world.log.elect(index + 1);
        else node.state = action === 'silence' ? 'silent' : 'running';
        await world.advanceMs(250 * quarters);
      }
      restart(0);
      for (const node of nodes) if (node.state === 'silent') node.state = 'running';
      world.log.elect(1);
      await world.advanceMs(4000);
      expect(fencedIds(nodes[0])).toEqual([1, 2, 3].filter((nodeId) => nodes[nodeId - 1].state === 'dead'));
      expect(failures).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('registration', () => {
  test('a second process with other directories waits until the first has stopped', async () => {
    const [world, one, two] = await start(2);
    const { brokerEpoch } = recordOf(one, 2);
    const joined = new ControlNode(world, 2, 'elsewhere').join();
    await world.advanceMs(4000);
    expect(recordOf(one, 2)).toMatchObject({ brokerEpoch, isFenced: false });
    expect(world.warnings).toEqual(['The controller refuses to register this broker']);

    two.kill();
    await world.advanceMs(250);
    await joined;
    expect(recordOf(one, 2).brokerEpoch).toBeGreaterThan(brokerEpoch);
  });

  test('a process with the same directories takes over, and the first one fails', async () => {
    const [world, one, two] = await start(2);
    await new ControlNode(world, 2, 'elsewhere').register(recordOf(one, 2).directoryIds);
    expect((await two.session.failed).message).toMatch('Another process has registered as broker 2');
    await world.advanceMs(1000);
    expect(fencedIds(one)).toEqual([2]);
  });

  test('a repeated request changes nothing, and nor does the delayed one of a dead process', async () => {
    const [world, one] = await start(2);
    const { length } = world.log.entries;
    const request = { ...recordOf(one, 2), formerEpoch: -1 };
    expect(await one.client.call(RegisterBroker, request, CALL)).toMatchObject({ errorCode: ErrorCode.None });
    const delayed = { ...request, incarnationId: randomUuid() };
    expect(await one.client.call(RegisterBroker, delayed, CALL)).toMatchObject({
      errorCode: ErrorCode.StaleBrokerEpoch,
    });
    expect(world.log.entries).toHaveLength(length);
  });

  test('only a stopped broker can be unregistered, and its next epoch is still higher', async () => {
    const [world, one, two] = await start(2);
    const { brokerEpoch } = recordOf(one, 2);
    const unregister = async () => (await one.ask(UnregisterBroker, 0, { brokerId: 2 })).errorCode;
    expect(await unregister()).toBe(ErrorCode.InvalidRequest);
    await two.session.leave();
    expect([await unregister(), await unregister()]).toEqual([ErrorCode.None, ErrorCode.BrokerIdNotRegistered]);
    expect((await two.session.failed).message).toMatch('unregistered');
    expect(await new ControlNode(world, 2).register()).toBeGreaterThan(brokerEpoch);
  });

  test('lost writes cost a broker its place only where writes are cached', async () => {
    const [world, one, two] = await start(2);
    const keys = [
      await createTopic(one, 'synced'),
      await createTopic(one, 'cached', [{ name: 'write.caching', value: 'true' }]),
    ];
    two.kill();
    await new ControlNode(world, 2).join(recordOf(one, 2).directoryIds, keys);
    expect(keys.map((key) => one.feed.image.partition(key).elr)).toEqual([[2], []]);
  });
});

describe('leaving', () => {
  test('partitions move first, and no delayed heartbeat brings the broker back, under any controller', async () => {
    const [world, one, two] = await start(3);
    const key = await createTopic(one, 'orders');
    await one.session.leave();
    expect(one.feed.image.partition(key)).toMatchObject({ leaderId: 2, isr: [2, 3] });

    const { brokerEpoch } = recordOf(one, 1);
    const delayed = { brokerId: 1, brokerEpoch, metadataOffset: 1000, wish: BrokerWish.Serve, lostWrites: [] };
    for (const leaderId of [1, 2]) {
      world.log.elect(leaderId);
      await two.client.call(BrokerHeartbeat, delayed, CALL);
      await world.advanceMs(1000);
      expect(fencedIds(two)).toEqual([1]);
    }
  });

  test('it gives up when there is no controller', async () => {
    const [world, , two] = await start(2);
    world.log.elect(undefined);
    const left = two.session.leave();
    await world.advanceMs(3000);
    await left;
    expect(world.warnings).toEqual([expect.stringContaining('Stopping although')]);
  });

  test.each([
    [1, {}],
    [2, { 'controlled.shutdown.enable': 'false' }],
  ])('%i broker(s) with %j just stop', async (count, properties) => {
    const [world, one] = await start(count, properties);
    await one.session.leave();
    await world.advanceMs(0);
    expect(fencedIds(one)).toEqual([]);
  });
});
