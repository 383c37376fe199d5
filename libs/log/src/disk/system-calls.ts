import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';

/** The system calls that Node lacks. Linux has all of them, and other systems do without the optional ones. */
export interface SystemCalls {
  tryLock(descriptor: number): boolean;
  /** Returns -1 when the socket is full or broken, and 0 at the end of the file. */
  sendFile?(socket: number, descriptor: number, position: number, length: number): number;
  isPageCached?(descriptor: number, position: number): boolean;
}

const LOCK_EXCLUSIVE_NO_WAIT = 2 | 4;
const READ_NO_WAIT = 8;

export function loadSystemCalls(): SystemCalls {
  const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
  const libc = koffi.load(null);
  const flock = libc.func('int flock(int, int)');
  const tryLock = (descriptor: number): boolean => flock(descriptor, LOCK_EXCLUSIVE_NO_WAIT) === 0;
  if (process.platform !== 'linux') return { tryLock };

  const sendfile = libc.func('long sendfile(int, int, void *, size_t)');
  const preadv2 = libc.func('long preadv2(int, void *, int, long, int)');
  const filePosition = new BigInt64Array(1);
  const oneByteVector = new BigUint64Array([koffi.address(koffi.alloc('char', 1)), 1n]);
  return {
    tryLock,
    sendFile(socket, descriptor, position, length) {
      filePosition[0] = BigInt(position);
      return Number(sendfile(socket, descriptor, filePosition, length));
    },
    // A file system that cannot tell, such as tmpfs, fails with another error, and counts as cached.
    isPageCached: (descriptor, position) =>
      preadv2(descriptor, oneByteVector, 1, position, READ_NO_WAIT) >= 0 || koffi.errno() !== koffi.os.errno.EAGAIN,
  };
}
