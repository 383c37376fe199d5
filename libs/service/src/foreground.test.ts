import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';

/** Runs a service, given as the body of its start function, in a process of its own. */
function run(start, stderr = 'pipe') {
  const contents = `
    import { createLogger, runInForeground, StartupError } from './index.ts';
    const logger = createLogger({ service: 'test', level: 'info' });
    const service = { readyLine: 'ready', failed: new Promise(() => {}), close: async () => console.log('closed') };
    setInterval(() => {}, 1000);
    await runInForeground(async () => { ${start} });`;
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    write: false,
  });
  const child = spawn(process.execPath, ['--input-type=module', '--eval', outputFiles[0].text], {
    cwd: import.meta.dirname,
    stdio: ['pipe', 'pipe', stderr],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let stdout = '';
  child.stdout.on('data', (chunk) => (stdout += chunk));
  const ended = Promise.all([once(child, 'exit'), once(child.stdout, 'end')]).then(([[status]]) => ({
    status,
    stdout,
  }));
  return { child, ended, printed: () => once(child.stdout, 'data') };
}

const CLEAN_STOP = { status: 0, stdout: 'ready\nclosed\n' };

test.each(['SIGTERM', 'SIGINT'])('%s closes the service', async (signal) => {
  const { child, ended, printed } = run('return service;');
  await printed();
  child.kill(signal);
  expect(await ended).toEqual(CLEAN_STOP);
});

test('a signal during the start, and another during the stop, still give a clean stop', async () => {
  const { ended } = run(`
    const interrupt = () => new Promise((resolve) => process.once('SIGINT', resolve).kill(process.pid, 'SIGINT'));
    await interrupt();
    return { ...service, close: () => interrupt().then(service.close) };`);
  expect(await ended).toEqual(CLEAN_STOP);
});

test('a StartupError is printed without a stack', async () => {
  const { child, ended } = run(`throw new StartupError('Choose another port.');`);
  expect(await text(child.stderr)).toBe('Choose another port.\n');
  expect(await ended).toEqual({ status: 1, stdout: '' });
});

test('a failure ends the process without closing, and shows its cause', async () => {
  const { child, ended } = run(`return { ...service, failed: Promise.resolve(new Error('Sync', { cause: 'EIO' })) };`);
  expect(await text(child.stderr)).toMatch(/Error: Sync.*EIO/s);
  expect(await ended).toEqual({ status: 1, stdout: 'ready\n' });
});

test('a failed close is not reported as a clean stop', async () => {
  const { child, ended, printed } = run(`return { ...service, close: () => Promise.reject(new Error('Sync')) };`);
  await printed();
  child.kill('SIGTERM');
  expect((await ended).status).toBe(1);
});

test('the log is JSON lines on stderr', async () => {
  const { child, printed } = run(`
    logger.debug('Hidden');
    logger.child({ node: 1 }).warn({ error: new Error('Full') }, 'Shown');
    return service;`);
  const log = text(child.stderr);
  await printed();
  child.kill('SIGTERM');
  expect(JSON.parse(await log)).toEqual({
    level: 'warn',
    time: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
    service: 'test',
    node: 1,
    error: expect.objectContaining({ message: 'Full' }),
    msg: 'Shown',
  });
});

const LOG_FOUR_MEGABYTES = `
  for (let line = 0; line < 400; line++) {
    logger.info('x'.repeat(10_000));
    await new Promise(setImmediate);
  }
  return { ...service, readyLine: process.stderr.writableLength < 2_000_000 ? 'ready' : 'hoarding' };`;

async function expectCleanStop({ child, ended, printed }) {
  await printed();
  child.kill('SIGTERM');
  expect(await ended).toEqual(CLEAN_STOP);
}

test('a closed pipe under the log does not stop the service', async () => {
  const service = run(LOG_FOUR_MEGABYTES);
  service.child.stderr.destroy();
  await expectCleanStop(service);
});

test('a log that nobody reads neither stalls the service nor fills its memory', async () => {
  await expectCleanStop(run(LOG_FOUR_MEGABYTES));
});

test.runIf(existsSync('/dev/full'))('a full disk under the log does not stop the service', async () => {
  const full = openSync('/dev/full', 'w');
  onTestFinished(() => closeSync(full));
  await expectCleanStop(run(LOG_FOUR_MEGABYTES, full));
});
