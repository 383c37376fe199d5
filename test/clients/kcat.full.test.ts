import { beforeAll } from 'vitest';
import { Program, requireProgram } from './drivers/program.ts';
import { ALL_CODECS, testClient } from './scenario.ts';

beforeAll(() =>
  requireProgram('kcat', ['-V'], 'This test needs kcat. Run "apt-get install kcat" or "brew install kcat".'),
);

testClient({
  name: 'kcat',
  codecs: ALL_CODECS,

  produce({ address, topic, codec, headers, records }) {
    const headerOptions = Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}=${value}`]);
    const options = ['-P', '-b', address, '-t', topic, '-K:', '-X', `compression.codec=${codec}`, ...headerOptions];
    return new Program('kcat', options).finish(records.map(({ key, value }) => `${key}:${value}`));
  },

  async consume({ address, topic, group }) {
    const format = '{"key": "%k", "value": "%s", "headers": "%h"}\n';
    const options = ['-b', address, '-G', group, '-X', 'auto.offset.reset=earliest', '-e', '-f', format, topic];
    const records = await new Program('kcat', options).finish();
    return records.map(({ headers, ...record }) => ({
      ...record,
      headers: Object.fromEntries(headers.split(',').map((header) => header.split('='))),
    }));
  },
});
