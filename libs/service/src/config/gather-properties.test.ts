import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { gatherProperties } from './gather-properties.ts';

const directory = mkdtempSync(join(tmpdir(), 'millrace-properties-'));
afterAll(() => rmSync(directory, { recursive: true }));

function save(content) {
  const file = join(directory, 'server.properties');
  writeFileSync(file, content);
  return file;
}

const fromEnvironment = (variables) => gatherProperties({ environment: { prefix: 'KAFKA_', variables } });

test('overrides beat the environment, which beats the file', () => {
  expect(
    gatherProperties({
      file: save('a=file\nb=file\nc=file'),
      environment: { prefix: 'KAFKA_', variables: { KAFKA_B: 'environment', KAFKA_C: 'environment' } },
      overrides: ['c=first', 'c = x=y', 'd='],
    }),
  ).toEqual({ a: 'file', b: 'environment', c: 'x=y', d: '' });
});

test('a file means the same however it was saved', () => {
  const saving = fc.record({
    properties: fc.dictionary(fc.stringMatching(/^[a-z][a-z.]{0,9}$/), fc.stringMatching(/^[\wé/][\wé/:,=#.]{0,9}$/)),
    mark: fc.constantFrom('', '\uFEFF'),
    separator: fc.constantFrom('=', ' = ', ':', ': ', ' ', '\t'),
    trailing: fc.constantFrom('', '  ', '\t'),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    continued: fc.boolean(),
  });
  fc.assert(
    fc.property(saving, ({ properties, mark, separator, trailing, newline, continued }) => {
      const gap = continued ? `${separator}\\${newline}    ` : separator;
      const lines = Object.entries(properties).flatMap(([key, value]) => [key + gap + value + trailing, '# a=b', '']);
      expect(gatherProperties({ file: save(mark + lines.join(newline)) })).toEqual(properties);
    }),
    { seed: 1 },
  );
});

test('a file that cannot be used is named, with the cause', () => {
  const utf16 = Buffer.from('\uFEFFnode.id=1', 'utf16le');
  expect(() => gatherProperties({ file: save(utf16) })).toThrow(/server.properties.*UTF-16.*Save it as UTF-8/);
  expect(() => gatherProperties({ file: save(utf16.swap16()) })).toThrow('UTF-16');
  expect(() => gatherProperties({ file: join(directory, 'absent') })).toThrow(/absent.*no such file/);
});

test('variables are spelled as in the images', () => {
  expect(fromEnvironment({ KAFKA_LOG_DIRS: '/data', KAFKA_A__B___C: '1', PATH: '/bin' })).toEqual({
    'log.dirs': '/data',
    'a_b-c': '1',
  });
});

test("the images' and Kubernetes' own variables are left out", () => {
  expect(
    fromEnvironment({
      KAFKA_HEAP_OPTS: '-Xmx1G',
      KAFKA_OPTS: '',
      KAFKA_JMX_PORT: '9101',
      KAFKA_LOG4J_ROOT_LOGLEVEL: 'WARN',
      KAFKA_TOOLS_LOG4J_LOGLEVEL: 'WARN',
      KAFKA_HOME: '/opt/kafka',
      KAFKA_PORT: 'tcp://192.0.2.1:9092',
      KAFKA_PORT_9092_TCP_ADDR: '192.0.2.1',
      KAFKA_SERVICE_HOST: '192.0.2.1',
      KAFKA_SERVICE_PORT_CLIENTS: '9092',
      KAFKA_0_EXTERNAL_SERVICE_PORT: '9094',
      KAFKA_0_EXTERNAL_PORT: 'tcp://192.0.2.2:9094',
    }),
  ).toEqual({});
});

test('a malformed override is refused without being quoted', () => {
  expect(() => gatherProperties({ overrides: ['a=1', 'password:secret'] })).toThrow(
    /^--override takes key=value, and number 2 is not of that form.$/,
  );
});
