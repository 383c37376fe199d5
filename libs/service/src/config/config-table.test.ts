import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ConfigError } from '../errors.ts';
import { silentLogger } from '../logger.ts';
import { ConfigTable } from './config-table.ts';
import { LONG_MAX, setting } from './setting.ts';

const doc = 'A key.';
const table = new ConfigTable({
  'node.id': setting.int({ default: 1, min: 0, aliases: ['broker.id'], doc }),
  'flush.ms': setting.long({ default: LONG_MAX, min: -1, doc }),
  ratio: setting.double({ default: 0.5, min: 0, max: 1, doc }),
  enable: setting.boolean({ default: false, doc }),
  rack: setting.optionalString({ doc }),
  time: setting.choice({ default: 'CreateTime', choices: ['CreateTime', 'LogAppendTime'], doc }),
  dirs: setting.list({ default: '', doc }),
  policy: setting.choices({ default: 'delete', choices: ['delete', 'compact'], doc }),
});

test('every key has its default', () => {
  expect(table.read({}, silentLogger)).toEqual({
    'node.id': 1,
    'flush.ms': 2 ** 63,
    ratio: 0.5,
    enable: false,
    rack: null,
    time: 'CreateTime',
    dirs: [],
    policy: ['delete'],
  });
});

test.each([
  ['node.id', ' +7 ', 7],
  ['ratio', '1.0E-2', 0.01],
  ['enable', 'TRUE', true],
  ['rack', '', null],
  ['time', 'logappendtime', 'LogAppendTime'],
  ['dirs', 'a, b,', ['a', 'b']],
  ['policy', 'Compact, delete,compact', ['compact', 'delete']],
])('%s=%s is read', (key, text, value) => {
  expect(table.read({ [key]: text }, silentLogger)[key]).toEqual(value);
});

test.each([
  ['node.id', '', 'a whole number from 0 to 2147483647'],
  ['broker.id', '0x10', 'a whole number from 0 to 2147483647'],
  ['flush.ms', '1e3', 'a whole number from -1 to 9223372036854775807'],
  ['ratio', '', 'a number from 0 to 1'],
  ['ratio', '1.1', 'a number from 0 to 1'],
  ['enable', 'yes', 'true or false'],
  ['time', 'Now', 'one of CreateTime, LogAppendTime'],
  ['policy', '', 'one or more of delete, compact'],
  ['policy', 'delete,keep', 'one or more of delete, compact'],
])('%s=%s is refused', (key, text, accepts) => {
  expect(table.check(key, text)).toBe(`Invalid value "${text}" for ${key}: it must be ${accepts}.`);
});

test('a long is accepted exactly within its range', () => {
  const nearBounds = fc.tuple(fc.constantFrom(0n, LONG_MAX), fc.bigInt(-3n, 3n)).map(([bound, step]) => bound + step);
  fc.assert(
    fc.property(fc.oneof(nearBounds, fc.bigInt()), (value) => {
      expect(table.check('flush.ms', String(value)) === undefined).toBe(value >= -1n && value <= LONG_MAX);
    }),
    { seed: 1 },
  );
});

test('any key and value gets a short verdict', () => {
  const name = fc.oneof(fc.constantFrom(...Object.keys(table.settings), '__proto__'), fc.string({ size: 'xlarge' }));
  fc.assert(
    fc.property(name, fc.string({ size: 'xlarge' }), (key, text) => {
      expect((table.check(key, text) ?? '').length).toBeLessThan(400);
    }),
    { seed: 1 },
  );
});

test('an alias counts unless the key itself is given', () => {
  expect(table.read({ 'broker.id': '2' }, silentLogger)['node.id']).toBe(2);
  expect(table.read({ 'node.id': '3', 'broker.id': '2' }, silentLogger)['node.id']).toBe(3);
});

test('one error lists all invalid values', () => {
  const read = () => table.read({ ratio: '2', enable: '1' }, silentLogger);
  expect(read).toThrow(ConfigError);
  expect(read).toThrow(/ratio.*\n.*enable/);
});

test('an unknown key is a warning with the nearest name, and without its value', () => {
  const warn = vi.fn();
  table.read({ 'flsh.ms': 'secret' }, { ...silentLogger, warn });
  expect(warn.mock.calls).toEqual([[{ key: 'flsh.ms' }, 'Unknown key flsh.ms. The nearest known key is flush.ms.']]);
});
