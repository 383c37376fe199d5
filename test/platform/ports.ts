import { isFree, randomPort } from '@millrace/testing';

/** An offset at which all these ports are free. They must lie within 1,000 of each other. */
export async function freePortOffset(ports: readonly number[]): Promise<number> {
  for (let attempt = 0; attempt < 20; attempt++) {
    const offset = randomPort() - Math.min(...ports);
    const free = await Promise.all(ports.map((port) => isFree(port + offset)));
    if (free.every(Boolean)) return offset;
  }
  throw new Error('Found no free ports on loopback');
}
