import { statfsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { release } from 'node:os';
import type * as Koffi from 'koffi';

/** The system calls that Node lacks. Linux has all of them, and other systems do without the optional ones. */
export interface SystemCalls {
  tryLock(descriptor: number): boolean;
  /** Returns -1 when the socket is full or broken, and 0 at the end of the file. */
  sendFile?(socket: number, descriptor: number, position: number, length: number): number;
  /** Resolves to whether it succeeded. */
  syncFileSystem?(descriptor: number): Promise<boolean>;
  isPageCached?(descriptor: number, position: number): boolean;
}

const LOCK_EXCLUSIVE_NO_WAIT = 2 | 4;
const READ_NO_WAIT = 8;
const IPPROTO_TCP = 6;
const TCP_NOTSENT_LOWAT = 25;
/** With a short queue of unsent bytes, serving a consumer that catches up takes half the processor time. */
const MAX_UNSENT_BYTES = 128 << 10;

/** The magic numbers of ext4, XFS and Btrfs. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x5846_5342, 0x9123_683e];

/** syncfs(2) reports write errors since Linux 5.17, and may do nothing at all on a network or FUSE file system. */
export function hasReliableSyncfs(path: string): boolean {
  const isRecentLinux = process.platform === 'linux' && release().localeCompare('5.17', 'en', { numeric: true }) >= 0;
  return isRecentLinux && LOCAL_FILE_SYSTEMS.includes(statfsSync(path).type);
}

export function loadSystemCalls(): SystemCalls {
  const koffi = createRequire(import.meta.url)('koffi') as typeof Koffi;
  const libc = koffi.load(null);
  const flock = libc.func('int flock(int, int)');
  const tryLock = (descriptor: number): boolean => flock(descriptor, LOCK_EXCLUSIVE_NO_WAIT) === 0;
  if (process.platform !== 'linux') return { tryLock };

  const sendfile = libc.func('long sendfile(int, int, void *, size_t)');
  const preadv2 = libc.func('long preadv2(int, void *, int, long, int)');
  const setsockopt = libc.func('int setsockopt(int, int, int, void *, int)');
  const unsentLimit = Int32Array.of(MAX_UNSENT_BYTES);
  const syncfs = libc.func('int syncfs(int)');
  const filePosition = new BigInt64Array(1);
  const oneByteVector = new BigUint64Array([koffi.address(koffi.alloc('char', 1)), 1n]);
  return {
    tryLock,
    sendFile(socket, descriptor, position, length) {
      setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, unsentLimit, unsentLimit.byteLength);
      filePosition[0] = BigInt(position);
      return Number(sendfile(socket, descriptor, filePosition, length));
    },
    syncFileSystem: (descriptor) =>
      new Promise((resolve) => syncfs.async(descriptor, (_error: unknown, result: number) => resolve(result === 0))),
    // A file system that cannot tell, such as tmpfs, fails with another error, and counts as cached.
    isPageCached: (descriptor, position) =>
      preadv2(descriptor, oneByteVector, 1, position, READ_NO_WAIT) >= 0 || koffi.errno() !== koffi.os.errno.EAGAIN,
  };
}
