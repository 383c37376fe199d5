import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import type { Destination } from '../load/destination.ts';
import { targetOf } from '../target.ts';
import { withTemporaryFile } from '../temporary-file.ts';
import type { CopyMode } from './server.ts';

export interface PlainCopy extends Destination {
  readonly path: string;
  readonly expectStored: (byteCount: number) => void;
}

export function withPlainCopy<Result>(mode: CopyMode, work: (copy: PlainCopy) => Promise<Result>): Promise<Result> {
  return withTemporaryFile(async (path) => {
    const child = fork(new URL('plain-copy.mjs', import.meta.url), [mode, path]);
    const exited = once(child, 'exit');
    try {
      const [port] = (await once(child, 'message')) as [number];
      return await work({
        target: targetOf({ host: '127.0.0.1', port, pid: child.pid! }),
        topicName: 'plain-copy',
        leaderOf: () => ({ host: '127.0.0.1', port }),
        newProducer: () => Promise.resolve({ producerId: 0, producerEpoch: 0 }),
        checkResponse: (frame) => assert.equal(frame.length, 0),
        path,
        expectStored: (byteCount) => assert.equal(statSync(path).size, byteCount, 'The plain copy lost bytes.'),
      });
    } finally {
      child.kill();
      await exited;
    }
  });
}
