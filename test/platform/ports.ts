import { randomInt } from 'node:crypto';
import { isFree } from '@millrace/testing';

/** An offset at which all these ports are free, below the range from which the system hands out ports. */
export async function freePortOffset(ports: readonly number[]): Promise<number> {
  for (let attempt = 0; attempt < 20; attempt++) {
    const offset = randomInt(5000, 20_000);
    const free = await Promise.all(ports.map((port) => isFree(port + offset)));
    if (free.every(Boolean)) return offset;
  }
  throw new Error('Found no free ports on loopback');
}
